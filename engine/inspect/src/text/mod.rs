//! A report in words.

mod failure;
mod replays;

use std::fmt::{self, Display, Formatter};

use vramlings_engine::{Bytes, KIB, MIB};

use crate::growth::Growth;
use crate::read::Rank;
use crate::report::{GpuReport, Report, Trend};
use crate::stacks::{Site, Stacks};
use crate::steps::{MIN_STEPS, Steps};

const MAX_ROWS: usize = 8;
const HOW_TO_RECORD: &str =
    "Call `torch.cuda.memory._record_memory_history()` at the start of the program.";

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (place, why) in &self.left_out {
            writeln!(f, "What the file has at {} {why}.", printable(place))?;
        }
        if self.gpus.is_empty() {
            return writeln!(f, "The snapshot has no GPU memory and no history.\n{HOW_TO_RECORD}");
        }
        for (place, gpu) in self.gpus.iter().enumerate() {
            f.write_str(if place + self.left_out.len() > 0 { "\n" } else { "" })?;
            self.write_peak(f, gpu)?;
            if let Some(replays) = &gpu.replays {
                self.write_growth(f, gpu)?;
                failure::write(f, gpu, &self.stacks)?;
                replays::write(f, gpu, replays, self.room_note.as_deref())?;
            }
        }
        Ok(())
    }
}

impl Report {
    fn write_peak(&self, f: &mut Formatter<'_>, gpu: &GpuReport) -> fmt::Result {
        let (history, name) = (&gpu.history, gpu_name(gpu));
        let (allocated, reserved) = (Bytes(gpu.peak_allocated()), Bytes(history.peak_reserved()));
        match history.events.is_empty() {
            true => writeln!(f, "{name}: {allocated} allocated, {reserved} reserved")?,
            false => {
                writeln!(f, "{name}: a peak of {allocated} allocated, and of {reserved} reserved")?
            }
        }
        if history.began_late() {
            let already = Bytes(history.totals[0].allocated);
            writeln!(
                f,
                "The history began late or was cut off: {already} was allocated before it."
            )?;
        }
        gpu.peak_caveats().iter().try_for_each(|caveat| writeln!(f, "{}", caveat.reason()))?;
        match history.events.is_empty() {
            true => writeln!(f, "{HOW_TO_RECORD}\n\nAllocated when the snapshot was taken")?,
            false => writeln!(f, "\nAt the peak, by the line that allocated it")?,
        }
        let (shown, rest) = gpu.at_peak.split_at(gpu.at_peak.len().min(MAX_ROWS));
        let rows = shown.iter().map(|(site, amount)| {
            let blocks = counted(amount.blocks, "block");
            [Bytes(amount.bytes).to_string(), blocks, describe(*site, &self.stacks)]
        });
        write_table(f, rows.collect())?;
        write_rest(f, rest.iter().map(|(_, amount)| amount.bytes))
    }

    fn write_growth(&self, f: &mut Formatter<'_>, gpu: &GpuReport) -> fmt::Result {
        let over = |steps: &Steps| {
            let marker = place(self.stacks.site(steps.marker), &self.stacks);
            format!("over {} steps, counted at {marker}", steps.starts.len())
        };
        let write_caveats = |f: &mut Formatter<'_>, steps: &Steps| {
            steps.caveats.iter().try_for_each(|caveat| writeln!(f, "  {}", caveat.reason()))
        };
        match gpu.trend(&self.stacks) {
            Trend::Growing => {}
            Trend::Steady => {
                writeln!(f)?;
                return gpu.loops.iter().try_for_each(|steps| {
                    writeln!(f, "No line grows {}.", over(steps))?;
                    write_caveats(f, steps)
                });
            }
            Trend::TooShort => {
                writeln!(f, "\nThe history is too short to tell whether memory grows.")?;
                return writeln!(
                    f,
                    "It shows no outer loop. Record {MIN_STEPS} whole steps or more."
                );
            }
            Trend::NoStacks | Trend::NoHistory => {
                return writeln!(f, "\nGrowth cannot be judged: no request has a Python stack.");
            }
        }
        for (place, steps) in gpu.loops.iter().enumerate() {
            let growing: Vec<&Growth> =
                gpu.growth.iter().filter(|it| it.in_loop == place).collect();
            if growing.is_empty() {
                continue;
            }
            writeln!(f, "\nGrowing {}", over(steps))?;
            let (shown, rest) = growing.split_at(growing.len().min(MAX_ROWS));
            let rows = shown.iter().map(|growth| {
                let each = format!("{} a step", average(growth.bytes, steps.starts.len() - 1));
                [Bytes(growth.bytes).to_string(), each, describe(growth.site, &self.stacks)]
            });
            write_table(f, rows.collect())?;
            write_rest(f, rest.iter().map(|growth| growth.bytes))?;
            write_caveats(f, steps)?;
        }
        writeln!(f, "  These lines allocate it. `python -m vramlings run` tells what holds it.")?;
        writeln!(f, "  Read lesson 01, Stored outputs, and lesson 02, Loss accumulation.")
    }
}

/// Rounded, unless it comes out even.
fn average(bytes: usize, count: usize) -> String {
    let each = bytes / count;
    if bytes.is_multiple_of(count * 512) {
        return Bytes(each).to_string();
    }
    let unit = [MIB, KIB].into_iter().find(|&unit| each >= 10 * unit).unwrap_or(1);
    format!("about {}", Bytes((each + unit / 2) / unit * unit))
}

/// Such as `GPU 0`, or `Rank 1, GPU 1`. A place that the rank's number does not give is added.
pub fn gpu_name(gpu: &GpuReport) -> String {
    let rank =
        gpu.rank.as_ref().map(|Rank { number, place }| match *place == format!("[{number}]") {
            true => format!("Rank {number}, "),
            false => format!("Rank {number} at {}, ", printable(place)),
        });
    format!("{}GPU {}", rank.unwrap_or_default(), gpu.index)
}

/// Such as `train.py:12`.
pub fn place(site: Site, stacks: &Stacks) -> String {
    match site {
        Site::Line(frame) => {
            let frame = &stacks.frames[frame];
            format!("{}:{}", printable(&frame.file), frame.line)
        }
        Site::NoStack => "no Python stack".into(),
        Site::BeforeHistory => "before the history".into(),
    }
}

fn describe(site: Site, stacks: &Stacks) -> String {
    let place = place(site, stacks);
    match site {
        Site::Line(frame) => format!("{place} in {}", printable(&stacks.frames[frame].function)),
        Site::NoStack if stacks.frames.is_empty() => "no stack was recorded".into(),
        Site::NoStack => format!("{place}, as in backward"),
        Site::BeforeHistory => place,
    }
}

/// Two columns to the right, and then free text.
fn write_table(f: &mut Formatter<'_>, rows: Vec<[String; 3]>) -> fmt::Result {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let (first, second) = (width(0), width(1) + if width(1) > 0 { 2 } else { 0 });
    rows.iter().try_for_each(|[a, b, text]| writeln!(f, "  {a:>first$}{b:>second$}  {text}"))
}

fn write_rest(f: &mut Formatter<'_>, bytes: impl ExactSizeIterator<Item = usize>) -> fmt::Result {
    match bytes.len() {
        0 => Ok(()),
        count => writeln!(f, "  and {} from {}", Bytes(bytes.sum()), counted(count, "other line")),
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Escapes control characters, so that a file's name cannot move a terminal's cursor.
fn printable(text: &str) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}
