//! The table of allocator settings.

use std::collections::BTreeSet;
use std::fmt::{self, Formatter};

use vramlings_engine::Bytes;

use super::{printable, write_table};
use crate::caveat::{Accuracy, Caveat};
use crate::comparison::Row;
use crate::report::{GpuReport, Replays};

pub fn write(
    f: &mut Formatter<'_>,
    gpu: &GpuReport,
    replays: &Replays,
    room_note: Option<&str>,
) -> fmt::Result {
    let card = match replays.capacity.bytes() {
        Some(bytes) => format!("with room for {}", Bytes(bytes)),
        None => "on a card that never fills".into(),
    };
    writeln!(f, "\nThe most that is reserved under each setting, {card}")?;
    let rows = replays.rows.iter().enumerate().map(|(place, row)| {
        let (bound, about) = match Accuracy::of(&row.caveats) {
            Accuracy::Exact => ("", ""),
            Accuracy::LowerBound => ("at least ", ""),
            Accuracy::Estimate => ("about ", "about "),
        };
        let difference = Bytes(row.saves.unsigned_abs() as usize);
        let remark = match row.saves {
            _ if place == 0 => " (as recorded)".into(),
            0 => String::new(),
            1.. => format!(" (saves {about}{difference})"),
            _ => format!(" (costs {about}{difference})"),
        };
        let name = if row.settings.is_empty() { "the defaults" } else { &row.settings };
        let figure = format!("{bound}{}", Bytes(row.peak_reserved));
        [figure, outcome(row, gpu, replays).into(), printable(name) + &remark]
    });
    write_table(f, rows.collect())?;
    room_note.iter().try_for_each(|note| writeln!(f, "  {note}"))?;
    if replays.rows[0].failed_at.is_some() && replays.rows.iter().any(|row| row.saves != 0) {
        writeln!(
            f,
            "  The recorded settings fail, so the others are compared with them on a larger card."
        )?;
    }
    let caveats: BTreeSet<Caveat> =
        replays.rows.iter().flat_map(|row| row.caveats.clone()).collect();
    for caveat in caveats {
        writeln!(f, "  {}", caveat.reason())?;
        if let Some(moment) = replays.differs_at.filter(|_| caveat == Caveat::ReplayDiffers) {
            let (event, reserved) = (moment + 1, Bytes(gpu.history.peak_reserved()));
            writeln!(f, "  It first does so at event {event}. The recording reserved {reserved}.")?;
            if !gpu.settings.as_written.is_empty() {
                writeln!(f, "  It was recorded under {}.", printable(&gpu.settings.as_written))?;
            }
        }
    }
    Ok(())
}

fn outcome(row: &Row, gpu: &GpuReport, replays: &Replays) -> &'static str {
    match (row.failed_at, &gpu.failure) {
        (Some(_), _) if row.caveats.contains(&Caveat::EarlierSegments) => "may fail",
        (Some(moment), Some((failure, _))) if moment < failure.moment && failure.count == 1 => {
            "fails earlier"
        }
        (Some(_), _) => "fails",
        (None, Some((failure, _))) if failure.ends_the_history => "fits so far",
        (None, _) if replays.capacity.bytes().is_some() => "fits",
        (None, _) => "",
    }
}
