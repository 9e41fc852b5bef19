//! Compares allocator settings on one history.
//!
//! If the history began late, other settings have no segments to start from, so they request its
//! first blocks afresh. That alone drops the old cache and packs the blocks. So they are compared
//! with the recorded settings from the same fresh start, and only the difference is theirs.

use anyhow::Result;

use crate::caveat::{Caveat, applying};
use crate::history::{Event, History};
use crate::replay::{Capacity, Replay, Replayer, Start};

pub struct Row {
    pub settings: String,
    pub peak_reserved: usize,
    /// Against the recorded settings. It is negative if these reserve more, and 0 if they fail.
    pub saves: i64,
    /// The moment of the first request that did not fit.
    pub failed_at: Option<usize>,
    pub caveats: Vec<Caveat>,
}

/// A row for each of `settings`, of which the first are those of the recording. `recorded` is their
/// replay from the recording's own start.
pub fn rows(replayer: &Replayer, recorded: &Replay, settings: &[String]) -> Result<Vec<Row>> {
    let is_late = replayer.history.began_late();
    let afresh = |replayer: &Replayer, settings| replayer.run(settings, Start::Afresh);
    let baseline = if is_late { afresh(replayer, &settings[0])? } else { *recorded };
    // A replay that fails has no peak to save on, so then both are given all the room they want.
    let roomy = Replayer { capacity: Capacity::Unlimited, ..*replayer };
    let roomy_baseline = recorded
        .failed_at
        .or(baseline.failed_at)
        .map(|_| afresh(&roomy, &settings[0]))
        .transpose()?;

    let mut rows = vec![row(replayer, &settings[0], recorded, 0)];
    for other in &settings[1..] {
        let mut replay = afresh(replayer, other)?;
        let is_comparable = baseline.failed_at == recorded.failed_at;
        if !is_comparable {
            // The fresh start alone changes what fits, and the setting must not get the credit.
            replay = replayer.run(other, Start::AsRecorded)?;
        } else if is_late {
            let shifted = (recorded.peak_reserved + replay.peak_reserved)
                .saturating_sub(baseline.peak_reserved);
            let least = replay.peak_reserved.min(recorded.peak_reserved);
            replay.peak_reserved = shifted.max(least).min(replayer.capacity.most());
        }
        let less =
            |one: &Replay, other: &Replay| one.peak_reserved as i64 - other.peak_reserved as i64;
        let saves = match (replay.failed_at, &roomy_baseline) {
            (Some(_), _) => 0,
            (None, Some(baseline)) => less(baseline, &afresh(&roomy, other)?),
            (None, None) => less(recorded, &replay),
        };
        let mut row = row(replayer, other, &replay, saves);
        let caveats = [
            (matches!(replayer.capacity, Capacity::AtLeast(_)), Caveat::UnknownRoom),
            (is_late && !replay.began_afresh, Caveat::LateStart),
            (!is_comparable && !replay.began_afresh, Caveat::EarlierSegments),
        ];
        row.caveats.extend(applying(caveats));
        rows.push(row);
    }
    Ok(rows)
}

fn row(replayer: &Replayer, settings: &str, replay: &Replay, saves: i64) -> Row {
    let history = replayer.history;
    let caveats = [
        (history.began_late() && replay.began_afresh, Caveat::LateStart),
        (replay.failed_at.is_none() && ends_at_failure(history), Caveat::EndsAtFailure),
    ];
    let Replay { peak_reserved, failed_at, .. } = *replay;
    Row {
        settings: settings.into(),
        peak_reserved,
        saves,
        failed_at,
        caveats: applying(caveats).collect(),
    }
}

fn ends_at_failure(history: &History) -> bool {
    matches!(history.events[..history.after_last_request()], [.., Event::OutOfMemory { .. }])
}
