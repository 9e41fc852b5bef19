//! All the answers about one file.

use anyhow::{Result, anyhow};
use vramlings_engine::DryAllocator;

use crate::caches::TieRule;
use crate::caveat::{Caveat, applying};
use crate::comparison::{self, Row};
use crate::failure::{Cause, Failure};
use crate::growth::{self, Growth};
use crate::history::{Amount, History};
use crate::read::{self, Contents, Rank};
use crate::replay::{self, Capacity, Replayer, Start};
use crate::snapshot::Settings;
use crate::stacks::{Site, Stacks};
use crate::steps::{self, Steps};
use crate::{pools, releases};

/// Every history is replayed under these, besides the settings that it was recorded with.
const USUAL_SETTINGS: [&str; 5] = [
    "",
    "expandable_segments:True",
    "max_split_size_mb:32",
    "max_split_size_mb:128",
    "max_split_size_mb:512",
];

/// What a file of snapshots says. `Display` gives it in words.
pub struct Report {
    pub(crate) gpus: Vec<GpuReport>,
    pub(crate) stacks: Stacks,
    /// The places of the file's parts that have no report, each with the reason.
    pub(crate) left_out: Vec<(String, &'static str)>,
    pub(crate) room_note: Option<String>,
}

pub(crate) struct GpuReport {
    pub rank: Option<Rank>,
    pub index: usize,
    pub settings: Settings,
    pub history: History,
    /// The moment with the most allocated.
    pub peak: usize,
    pub at_peak: Vec<(Site, Amount)>,
    pub loops: Vec<Steps>,
    pub growth: Vec<Growth>,
    pub failure: Option<(Failure, Cause)>,
    /// There are none without a history.
    pub replays: Option<Replays>,
}

pub(crate) struct Replays {
    pub capacity: Capacity,
    pub tie_rule: TieRule,
    /// The first is under the recorded settings.
    pub rows: Vec<Row>,
    /// Where a replay of the recorded settings on the recorded card first differs from the recording.
    pub differs_at: Option<usize>,
}

/// What a history says about growth.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Trend {
    Steady,
    NoHistory,
    NoStacks,
    TooShort,
    Growing,
}

/// What to replay a history under, besides the usual settings.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// More settings strings.
    pub settings: Vec<String>,
    /// The bytes that the allocator may reserve, in place of what the snapshot shows.
    pub memory: Option<usize>,
}

impl Options {
    /// Refuses settings that the allocator does not know.
    pub fn check(&self) -> Result<()> {
        self.settings.iter().try_for_each(|settings| {
            DryAllocator::new(0, settings).map(drop).map_err(|error| anyhow!("{}", error.message()))
        })
    }

    /// Each once, and the recorded ones first.
    fn all_settings(&self, recorded: &Settings) -> Vec<String> {
        let mut all = vec![recorded.modelled()];
        for other in USUAL_SETTINGS.into_iter().chain(self.settings.iter().map(String::as_str)) {
            if !all.iter().any(|known| known == other) {
                all.push(other.into());
            }
        }
        all
    }
}

impl Report {
    /// Reads the bytes of a file with one snapshot or several, in any of the forms that the book lists.
    pub fn new(file: &[u8], options: &Options) -> Result<Report> {
        options.check()?;
        let Contents { snapshots, left_out, stacks } = read::read(file)?;
        let mut left_out = Vec::from_iter(left_out.into_iter().map(|it| (it, "is not a snapshot")));
        let mut gpus = Vec::new();
        for (rank, snapshot) in snapshots {
            let empty = rank.as_ref().filter(|_| snapshot.gpus.is_empty());
            left_out.extend(empty.map(|it| (it.place.clone(), "has no GPU memory and no history")));
            for (index, gpu) in snapshot.gpus {
                let history = pools::history_of(gpu, &snapshot.settings);
                let (rank, settings) = (rank.clone(), snapshot.settings.clone());
                gpus.push(GpuReport::new(rank, index, settings, history, &stacks, options)?);
            }
        }
        Ok(Report { gpus, stacks, left_out, room_note: None })
    }

    /// Says where [`Options::memory`] is from, if the user did not give it to the byte.
    pub fn explain_room(&mut self, note: String, is_estimate: bool) {
        self.room_note = Some(note);
        let rows =
            self.gpus.iter_mut().flat_map(|gpu| &mut gpu.replays).flat_map(|it| &mut it.rows);
        rows.for_each(|row| row.caveats.extend(is_estimate.then_some(Caveat::EstimatedRoom)));
    }

    /// The GPU that ran out of memory, or else the fullest.
    pub(crate) fn main_gpu(&self) -> Option<&GpuReport> {
        self.gpus.iter().rev().max_by_key(|gpu| (gpu.failure.is_some(), gpu.peak_allocated()))
    }
}

impl GpuReport {
    fn new(
        rank: Option<Rank>,
        index: usize,
        settings: Settings,
        history: History,
        stacks: &Stacks,
        options: &Options,
    ) -> Result<GpuReport> {
        let all_settings = options.all_settings(&settings);
        let replay = |memory| {
            let has_events = !history.events.is_empty();
            has_events.then(|| Replays::new(&history, stacks, &all_settings, memory)).transpose()
        };
        let mut replays = replay(None)?;
        let (peak, loops) = (history.peak(), steps::find(&history, stacks));
        let growth = growth::find(&history, stacks, &loops);
        let failure = Failure::find(&history).zip(replays.as_ref()).map(|(failure, replays)| {
            // Replays say something of the cause only if the first one fails as the recording did.
            let fits = |row: &Row| row.failed_at.is_none();
            let others_fit = !fits(&replays.rows[0]) && replays.rows.iter().any(fits);
            let cause = failure.cause(others_fit, growth.iter().map(|line| line.bytes).sum());
            (failure, cause)
        });
        if options.memory.is_some() {
            replays = replay(options.memory)?;
        }
        let at_peak = history.by_site(peak, stacks);
        Ok(GpuReport {
            rank,
            index,
            settings,
            history,
            peak,
            at_peak,
            loops,
            growth,
            failure,
            replays,
        })
    }

    pub fn peak_allocated(&self) -> usize {
        self.history.totals[self.peak].allocated
    }

    pub fn peak_caveats(&self) -> Vec<Caveat> {
        let caveats = [
            (self.history.events.is_empty(), Caveat::NoHistory),
            (self.history.began_late(), Caveat::EarlierPeak),
            (!self.history.is_consistent, Caveat::MissingEvents),
        ];
        applying(caveats).collect()
    }

    /// The loop in which most grows, or else the longest.
    pub fn steps(&self) -> Option<&Steps> {
        self.loops.get(self.growth.first().map_or(0, |growth| growth.in_loop))
    }

    pub fn trend(&self, stacks: &Stacks) -> Trend {
        let mut requests =
            self.history.blocks.iter().filter(|block| block.lifetime.start > 0).peekable();
        if !self.growth.is_empty() {
            Trend::Growing
        } else if !self.loops.is_empty() {
            Trend::Steady
        } else if self.history.events.is_empty() {
            Trend::NoHistory
        } else if requests.peek().is_some()
            && requests.all(|block| stacks.site(block.stack) == Site::NoStack)
        {
            Trend::NoStacks
        } else {
            Trend::TooShort
        }
    }
}

impl Replays {
    /// `memory` replaces what the history shows of the card's size.
    fn new(
        history: &History,
        stacks: &Stacks,
        settings: &[String],
        memory: Option<usize>,
    ) -> Result<Replays> {
        let releases = releases::find(history, stacks);
        let mut replayer = Replayer {
            history,
            releases: &releases,
            first_segments: &replay::oldest_first(history),
            capacity: Capacity::of(history, &releases),
            tie_rule: TieRule::Oldest,
        };
        let mut recorded = replayer.choose_tie_rule(&settings[0])?;
        let differs_at = recorded.differs_at;
        if let Some(memory) = memory {
            replayer.capacity = Capacity::Given(memory);
            recorded = replayer.run(&settings[0], Start::AsRecorded)?;
        }
        let mut rows = comparison::rows(&replayer, &recorded, settings)?;
        let has_inferred_pools = history.blocks.iter().any(|block| block.pool.is_inferred());
        for (place, row) in rows.iter_mut().enumerate() {
            row.caveats.extend(applying([
                (differs_at.is_some(), Caveat::ReplayDiffers),
                (has_inferred_pools && (place > 0 || memory.is_some()), Caveat::InferredPools),
            ]));
        }
        Ok(Replays { capacity: replayer.capacity, tie_rule: replayer.tie_rule, rows, differs_at })
    }
}
