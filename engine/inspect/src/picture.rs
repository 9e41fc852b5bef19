//! A report as the picture that the lessons have. A snapshot does not know what a block is for, so
//! the colours stand for source lines.

use std::cmp::Reverse;

use serde_json::{Value, json};
use vramlings_trace::picture::{self, Shared};

use crate::history::{Event, Layout};
use crate::report::{GpuReport, Report};
use crate::stacks::{Site, Stacks};
use crate::text::{gpu_name, place};

const MAX_FRAMES: usize = 100;
const MAX_SEGMENTS: usize = 64;
/// One for each of the largest lines.
const COLOURS: [&str; 7] =
    ["#f5a033", "#2f8cf0", "#1fae8e", "#a279e6", "#e0529c", "#3cc4dc", "#a3b334"];
const COLOUR_OF_THE_REST: &str = "#8794a8";

impl Report {
    /// One page that needs no other file, with a picture for each GPU and the report's text.
    pub fn to_html(&self, title: &str) -> String {
        let figures = self.gpus.iter().map(|gpu| {
            let caption = "by the line that allocated it";
            picture::figure(&gpu_name(gpu), caption, "", &data(gpu, &self.stacks))
        });
        let text: Vec<String> = self.to_string().lines().map(picture::escaped).collect();
        let body = format!("{}<pre>{}</pre>\n", figures.collect::<String>(), text.join("\n"));
        picture::page_around(title, "what the snapshot says", &body)
    }
}

/// The fields are described in `viewer/data.js`.
fn data(gpu: &GpuReport, stacks: &Stacks) -> Value {
    let history = &gpu.history;
    let sites: Vec<Site> = gpu.at_peak.iter().take(COLOURS.len()).map(|&(site, _)| site).collect();
    let layer_of_stack: Vec<usize> = (stacks.stacks.iter())
        .map(|stack| sites.iter().position(|&site| site == stack.site).unwrap_or(sites.len()))
        .collect();
    let (mut layout, mut shared) = (Layout::at_start(history), Shared::default());
    let (mut previous, mut frames) = (0, Vec::new());
    for moment in moments(gpu) {
        let events = &history.events[previous..moment];
        events.iter().for_each(|&event| layout.apply(event, &history.blocks));
        let mut layers = vec![0; sites.len() + 1];
        for block in history.blocks.iter().filter(|block| block.lifetime.contains(&moment)) {
            layers[layer_of_stack[block.stack]] += block.size;
        }
        let mut segments: Vec<_> = layout.segments.iter().collect();
        segments.sort_by_key(|segment| Reverse(segment.size));
        let segments = segments.into_iter().take(MAX_SEGMENTS).map(|segment| {
            let pieces = layout.pieces(segment, &history.blocks).into_iter().map(|(size, id)| {
                let layer = id.map(|id| layer_of_stack[history.blocks[id].stack]);
                (size, layer, usize::from(id.is_some()))
            });
            shared.add(json!(picture::simplified(pieces.collect())))
        });
        let (before, now) = (history.totals[previous], history.totals[moment]);
        let since = &history.totals[(previous + 1).min(moment)..=moment];
        let mut frame = json!({
            "label": label(gpu, moment),
            "layers": layers,
            "peak": since.iter().map(|totals| totals.allocated).max(),
            "reserved": now.reserved,
            "limit": gpu.failure.as_ref().map_or(0, |(failure, _)| failure.limit),
            "segments": segments.collect::<Value>(),
        });
        if let Some(&Event::OutOfMemory { size, .. }) = events.last() {
            frame["refused"] = size.into();
        }
        if Some(moment) != ending(gpu) {
            frame["change"] = (now.allocated as i64 - before.allocated as i64).into();
        }
        frames.push(frame);
        previous = moment;
    }
    let names = sites.iter().map(|&site| short(&place(site, stacks))).zip(COLOURS);
    json!({
        "isSnapshot": true,
        "layers": names.chain([("other lines".into(), COLOUR_OF_THE_REST)]).collect::<Vec<_>>(),
        "steps": frames.len() - usize::from(ending(gpu).is_some()),
        "frames": frames,
        "shared": shared.into_values(),
    })
}

/// The moment after the failure, if the program ended there.
fn ending(gpu: &GpuReport) -> Option<usize> {
    let (failure, _) = gpu.failure.as_ref()?;
    failure.ends_the_history.then_some(failure.moment + 1)
}

/// The moments to draw. A long history is cut into equal parts, and each shows its fullest moment.
fn moments(gpu: &GpuReport) -> Vec<usize> {
    let (history, last) = (&gpu.history, ending(gpu).unwrap_or(gpu.history.events.len()));
    let changes_bytes = |moment: &usize| {
        matches!(
            history.events[moment - 1],
            Event::Allocate(_) | Event::Free(_) | Event::Release(..)
        )
    };
    let all: Vec<usize> = (1..=last).filter(changes_bytes).collect();
    let fullest = all.chunks(all.len().div_ceil(MAX_FRAMES).max(1)).filter_map(|part| {
        part.iter().copied().min_by_key(|&moment| Reverse(history.totals[moment].allocated))
    });
    let failure = gpu.failure.as_ref().map(|(failure, _)| failure.moment + 1);
    let mut moments: Vec<usize> = fullest.chain([gpu.peak, last]).chain(failure).collect();
    moments.sort_unstable();
    moments.dedup();
    moments
}

fn label(gpu: &GpuReport, moment: usize) -> String {
    let step = gpu.steps().map(|steps| steps.starts.partition_point(|&start| start < moment));
    match step {
        _ if Some(moment) == ending(gpu) => "out of memory".into(),
        _ if gpu.history.events.is_empty() => "the snapshot".into(),
        Some(step) if step > 0 => format!("step {step}, event {moment}"),
        _ => format!("event {moment}"),
    }
}

/// The file's name without its folders.
fn short(place: &str) -> String {
    place.rsplit(['/', '\\']).next().unwrap_or(place).into()
}
