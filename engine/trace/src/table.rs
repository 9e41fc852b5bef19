//! A trace as a table. A scenario's figures are in MiB, as PyTorch users print them.

use vramlings_engine::{Bytes, KIB, MIB};

use crate::bars::Bars;
use crate::run::{Run, Step};

const SCREEN_WIDTH: usize = 100;
const MIN_BAR_WIDTH: usize = 24;
const MAX_BAR_WIDTH: usize = 48;
const TEXT_WIDTH: usize = 88;

pub(crate) fn mib(bytes: usize) -> String {
    rounded(bytes, MIB)
}

/// Eighths are exact, and anything else has two decimals, so `8.00` is near 8 but is not 8. What
/// two decimals would hide, such as a growth of 512 B, is exact and has a unit of its own.
fn rounded(bytes: usize, unit: usize) -> String {
    let amount = bytes as f64 / unit as f64;
    match bytes {
        _ if bytes.is_multiple_of(unit / 8) => amount.to_string(),
        _ if amount < 0.05 => Bytes(bytes).to_string(),
        _ => format!("{amount:.2}"),
    }
}

/// For the book.
pub fn plain(run: &Run) -> String {
    rows(run, |_| String::new()) + &ending(run)
}

/// For a terminal, with each step's memory drawn: beside the table, or below a wide one.
pub(crate) fn with_bars(run: &Run) -> String {
    let used = rows(run, |_| "|".into()).lines().nth(1).map_or(0, |row| row.chars().count());
    let room = SCREEN_WIDTH.saturating_sub(used);
    let is_beside = room >= MIN_BAR_WIDTH;
    let bars = Bars::new(run, if is_beside { room.min(MAX_BAR_WIDTH) } else { MAX_BAR_WIDTH });
    let mut text = rows(run, |step| if is_beside { bars.of(step) } else { String::new() });
    if !is_beside {
        let width = label_width(run);
        text += "\n";
        for step in &run.steps {
            text += &format!("  {:<width$}  {}\n", step.label, bars.of(step));
        }
    }
    text + &bars.legend(run, SCREEN_WIDTH) + &ending(run)
}

fn label_width(run: &Run) -> usize {
    run.steps.iter().map(|step| step.label.chars().count()).fold(3, usize::max)
}

fn rows(run: &Run, bar: impl Fn(&Step) -> String) -> String {
    let (unit, size) = if run.in_kib { ("KiB", KIB) } else { ("MiB", MIB) };
    let amount = |bytes: usize| match run.shows_exact_figures {
        true => (bytes as f64 / size as f64).to_string(),
        false => rounded(bytes, size),
    };
    let column = |title: &str, cell: &dyn Fn(&Step) -> String| {
        aligned(title, run.steps.iter().map(cell).collect())
    };
    let mut columns = vec![
        column("allocated", &|step| amount(step.allocated)),
        column("change", &|step| match step.change {
            0 => String::new(),
            change => {
                format!("{}{}", if change > 0 { "+" } else { "-" }, amount(change.unsigned_abs()))
            }
        }),
        column("peak", &|step| amount(step.peak)),
        column("reserved", &|step| amount(step.reserved)),
    ];
    if run.shows_driver {
        columns.push(column("driver sees", &|step| amount(step.driver_view)));
        columns.push(column("driver calls", &|step| step.driver_calls.to_string()));
        if run.steps.iter().any(|step| step.card_used.is_some()) {
            columns
                .push(column("this card", &|step| step.card_used.map(amount).unwrap_or_default()));
        }
    }

    let width = label_width(run);
    let line = |row: usize, label: &str, bar: String| {
        let cells: Vec<&str> = columns.iter().map(|column| column[row].as_str()).collect();
        format!("  {label:<width$}  {}  {bar}", cells.join("  ")).trim_end().to_string() + "\n"
    };
    let mut text = line(0, unit, String::new());
    for (index, step) in run.steps.iter().enumerate() {
        text += &line(index + 1, &step.label, bar(step));
        step.notes.iter().for_each(|note| text += &wrapped(note, "    "));
    }
    text
}

fn ending(run: &Run) -> String {
    let mut text = String::new();
    if let Some(error) = &run.error {
        text += &format!("\n{}", wrapped(&format!("{}: {}", error.op(), error.message()), "  "));
        if let Some(holders) = error.holders() {
            text += &format!("\n  {}\n", holders.trim_end().replace('\n', "\n  "));
        }
    }
    text
}

/// The title and the numbers, all of one width, with the decimal points under each other.
fn aligned(title: &str, numbers: Vec<String>) -> Vec<String> {
    let parts: Vec<(&str, &str)> = numbers
        .iter()
        .map(|text| text.split_at(text.find(['.', ' ']).unwrap_or(text.len())))
        .collect();
    let whole = parts.iter().map(|part| part.0.len()).max().unwrap_or(0);
    let fraction = parts.iter().map(|part| part.1.len()).max().unwrap_or(0);
    let width = title.len().max(whole + fraction);
    let cells = parts
        .iter()
        .map(|(left, right)| format!("{:>width$}", format!("{left:>whole$}{right:<fraction$}")));
    [format!("{title:<width$}")].into_iter().chain(cells).collect()
}

fn wrapped(text: &str, indent: &str) -> String {
    let mut lines = vec![String::new()];
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.is_empty() => *line += word,
            Some(line) if line.chars().count() + word.chars().count() < TEXT_WIDTH => {
                *line += &format!(" {word}")
            }
            _ => lines.push(word.into()),
        }
    }
    lines.iter().map(|line| format!("{indent}{line}\n")).collect()
}

#[test]
fn figures_are_short_and_a_small_one_stays_exact() {
    let figures = [0, 512, 1536, 5 * MIB + 384 * KIB, 48 * MIB, 48 * MIB + 1536, 13 * MIB + 18432];
    assert_eq!(figures.map(mib), ["0", "512 B", "1.5 KiB", "5.375", "48", "48.00", "13.02"]);
}
