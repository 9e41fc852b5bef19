//! A report for other programs to read.

use std::cmp::Reverse;

use serde_json::{Value, json};

use crate::caches::TieRule;
use crate::caveat::{Accuracy, Caveat};
use crate::failure::{Cause, Failure};
use crate::report::{GpuReport, Report, Trend};
use crate::stacks::Site;

const VERSION: u32 = 1;

impl Report {
    /// The report as JSON. The book's page on `vramlings inspect` describes the fields.
    pub fn to_json(&self) -> Value {
        let mut growth: Vec<_> = (self.gpus.iter())
            .flat_map(|gpu| gpu.growth.iter().map(move |growth| (gpu, growth)))
            .filter(|(_, growth)| matches!(growth.site, Site::Line(_)))
            .collect();
        growth.sort_by_key(|(_, growth)| Reverse(growth.bytes));
        let growth = growth.into_iter().map(|(gpu, growth)| {
            let (file, line) = self.file_and_line(growth.site).unzip();
            json!({
                "file": file,
                "line": line,
                "bytes": growth.bytes,
                "device": gpu.index,
                "rank": rank(gpu),
                "steps": gpu.loops[growth.in_loop].starts.len(),
                "caveats": reasons(&gpu.loops[growth.in_loop].caveats),
            })
        });
        let worst = self.gpus.iter().map(|gpu| gpu.trend(&self.stacks)).max();
        let left_out =
            self.left_out.iter().map(|(place, why)| json!({ "place": place, "reason": why }));
        json!({
            "version": VERSION,
            "growth": growth.collect::<Value>(),
            "growth_verdict": trend(worst.unwrap_or(Trend::NoHistory)),
            "device": self.main_gpu().map(|gpu| gpu.index),
            "rank": self.main_gpu().and_then(rank),
            "replays": self.main_gpu().map_or(json!([]), replays),
            "devices": self.gpus.iter().map(|gpu| self.device(gpu)).collect::<Value>(),
            "left_out": left_out.collect::<Value>(),
        })
    }

    fn device(&self, gpu: &GpuReport) -> Value {
        let at_peak = gpu.at_peak.iter().map(|&(site, amount)| {
            let (file, line) = self.file_and_line(site).unzip();
            json!({ "file": file, "line": line, "bytes": amount.bytes, "blocks": amount.blocks })
        });
        let unplaced = gpu.growth.iter().filter(|growth| !matches!(growth.site, Site::Line(_)));
        let tie_rule = gpu.replays.as_ref().map(|replays| match replays.tie_rule {
            TieRule::Oldest => "oldest",
            TieRule::LowestAddress => "lowest_address",
        });
        json!({
            "device": gpu.index,
            "rank": rank(gpu),
            "place": gpu.rank.as_ref().map(|rank| &rank.place),
            "peak": gpu.peak_allocated(),
            "peak_reserved": gpu.history.peak_reserved(),
            "accuracy": accuracy(&gpu.peak_caveats()),
            "caveats": reasons(&gpu.peak_caveats()),
            "at_peak": at_peak.collect::<Value>(),
            "steps": gpu.steps().map(|steps| steps.starts.len()),
            "steps_caveats": reasons(gpu.steps().map_or(&[], |steps| &steps.caveats)),
            "growth_verdict": trend(gpu.trend(&self.stacks)),
            "growth_without_line": unplaced.map(|growth| growth.bytes).sum::<usize>(),
            "failure": gpu.failure.as_ref().map(|(failure, cause)| self.failure(failure, *cause)),
            "replays": replays(gpu),
            "replay_matches": gpu.replays.as_ref().map(|replays| replays.differs_at.is_none()),
            "tie_rule": tie_rule,
        })
    }

    fn failure(&self, failure: &Failure, cause: Cause) -> Value {
        let pools = failure.private_pools.iter().map(|private| {
            let (file, line) = self.file_and_line(self.stacks.site(private.stack)).unzip();
            json!({
                "id": (!private.pool.is_inferred()).then_some(private.pool.id),
                "reserved": private.reserved,
                "cached": private.cached,
                "file": file,
                "line": line,
            })
        });
        let (file, line) = self.file_and_line(self.stacks.site(failure.stack)).unzip();
        json!({
            "file": file,
            "line": line,
            "bytes": failure.requested,
            "cause": match cause {
                Cause::LargerThanTheCard | Cause::FullCard | Cause::PrivatePools => "full",
                Cause::Fragmentation => "fragmentation",
                Cause::ProcessLimit => "limit",
            },
            "is_due_to_private_pools": cause == Cause::PrivatePools,
            "private_pools": pools.collect::<Value>(),
        })
    }

    fn file_and_line(&self, site: Site) -> Option<(&str, u32)> {
        let Site::Line(frame) = site else { return None };
        let frame = &self.stacks.frames[frame];
        Some((&frame.file, frame.line))
    }
}

fn replays(gpu: &GpuReport) -> Value {
    let rows = gpu.replays.iter().flat_map(|replays| &replays.rows).map(|row| {
        json!({
            "allocator": row.settings,
            "peak_reserved": row.peak_reserved,
            "fits": row.failed_at.is_none(),
            "saves": row.saves,
            "accuracy": accuracy(&row.caveats),
            "caveats": reasons(&row.caveats),
        })
    });
    rows.collect()
}

fn rank(gpu: &GpuReport) -> Option<usize> {
    gpu.rank.as_ref().map(|rank| rank.number)
}

fn trend(trend: Trend) -> &'static str {
    match trend {
        Trend::Steady => "steady",
        Trend::NoHistory => "no_history",
        Trend::NoStacks => "no_stacks",
        Trend::TooShort => "too_short",
        Trend::Growing => "growing",
    }
}

fn accuracy(caveats: &[Caveat]) -> &'static str {
    Accuracy::of(caveats).name()
}

fn reasons(caveats: &[Caveat]) -> Value {
    let each = |&one: &Caveat| json!({ "accuracy": accuracy(&[one]), "reason": one.reason() });
    caveats.iter().map(each).collect()
}
