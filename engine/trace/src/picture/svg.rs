//! The timeline as a still picture, for print and for a reader without JavaScript.
//!
//! It is an image, and not SVG in the page, so that the book's search does not index its labels.

use vramlings_engine::{GIB, KIB, MIB};

use super::{Frame, escaped, layers};

const WIDTH: f64 = 700.0;
const ALARM: &str = "#e5484d";
const PLOT_HEIGHT: f64 = 170.0;
const PLOT_TOP: f64 = 24.0;
const AXIS_WIDTH: f64 = 40.0;
/// The height of a chart with its labels.
pub const CHART_HEIGHT: f64 = PLOT_TOP + PLOT_HEIGHT + 38.0;
/// A generous width for one character.
const CHARACTER: f64 = 6.6;

pub(super) fn still(frames: &[Frame]) -> String {
    let (legend, legend_height) = legend(frames.iter(), WIDTH);
    let most = frames.iter().map(Frame::allocated).fold(0, usize::max);
    let image = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {WIDTH} {}\" \
         font-family=\"sans-serif\" font-size=\"12\" fill=\"currentColor\">\
         {}<g transform=\"translate(0 {CHART_HEIGHT})\">{legend}</g></svg>",
        CHART_HEIGHT + legend_height,
        chart(frames, WIDTH, top(frames)),
    );
    let encode = |c: char| match c {
        '"' => "'".into(),
        '%' | '#' | '&' | '<' | '>' => format!("%{:02X}", c as u32),
        _ => String::from(c),
    };
    format!(
        "<img class=\"vram-still\" alt=\"Memory at each step, stacked by kind. At most {:.2} MiB is \
         allocated.\" src=\"data:image/svg+xml;charset=utf-8,{}\">",
        most as f64 / MIB as f64,
        image.chars().map(encode).collect::<String>(),
    )
}

/// The bytes at the top of the axis. A request far beyond the card is cut off.
pub fn top(frames: &[Frame]) -> usize {
    let height = |frame: &Frame| {
        let wanted = frame.refused.map_or(0, |bytes| {
            frame
                .allocated()
                .saturating_add(bytes)
                .clamp(frame.limit, frame.limit + frame.limit / 4)
        });
        frame.peak.max(frame.reserved).max(wanted)
    };
    frames.iter().map(height).fold(KIB, usize::max)
}

pub fn chart(frames: &[Frame], width: f64, top: usize) -> String {
    let y = |bytes: usize| PLOT_TOP + PLOT_HEIGHT * (1.0 - bytes.min(top) as f64 / top as f64);
    let slot = (width - AXIS_WIDTH) / frames.len().max(1) as f64;
    let (x, bar) = (|index: usize| AXIS_WIDTH + slot * index as f64, (slot * 0.72).min(64.0));
    let column = |index: usize, from: usize, to: usize| {
        if from >= to {
            return String::new();
        }
        format!(
            "M{:.1} {:.1}h{bar:.1}V{:.1}h-{bar:.1}z",
            x(index) + (slot - bar) / 2.0,
            y(from),
            y(to)
        )
    };
    let each = |draw: &dyn Fn(usize, &Frame) -> String| -> String {
        frames.iter().enumerate().map(|(index, frame)| draw(index, frame)).collect()
    };

    let mut svg = axis(width, top, y);
    svg += &path(
        &each(&|index, frame| column(index, frame.allocated(), frame.peak)),
        "opacity=\".16\"",
    );
    for (layer, (_, colour)) in layers().iter().enumerate() {
        let below = |frame: &Frame, layer: usize| frame.layers[..layer].iter().sum();
        let outline =
            each(&|index, frame| column(index, below(frame, layer), below(frame, layer + 1)));
        svg += &path(&outline, &format!("fill=\"{colour}\""));
    }
    let reserved = each(&|index, frame| {
        let start = if index == 0 { format!("M{AXIS_WIDTH} ") } else { "V".into() };
        format!("{start}{:.1}H{:.1}", y(frame.reserved), x(index + 1))
    });
    svg += &path(&reserved, "fill=\"none\" stroke=\"currentColor\" stroke-width=\"1.5\"");
    if let Some(last) = frames.last() {
        if (1..=top).contains(&last.limit) {
            let level = y(last.limit);
            svg += &path(
                &format!("M{AXIS_WIDTH} {level:.1}H{width}"),
                &format!("stroke=\"{ALARM}\" stroke-dasharray=\"5 4\""),
            );
            svg += &text(
                AXIS_WIDTH + 4.0,
                level - 5.0,
                &format!("fill=\"{ALARM}\""),
                "the card is full",
            );
        }
        if let (None, Some(bytes)) = (last.step, last.refused) {
            let request =
                column(frames.len() - 1, last.allocated(), last.allocated().saturating_add(bytes));
            svg += &path(&request, &format!("fill=\"{ALARM}\""));
        }
    }
    svg + &labels(frames, width, slot)
}

fn axis(width: f64, top: usize, y: impl Fn(usize) -> f64) -> String {
    let units = [(GIB, "GiB"), (MIB, "MiB")];
    let (unit, name) = units.into_iter().find(|(unit, _)| top >= 4 * unit).unwrap_or((KIB, "KiB"));
    let mut spacings = (0..12).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_usize.pow(power)));
    let spacing = spacings.find(|spacing| top / unit / spacing < 5).unwrap_or(top);
    let mut svg = text(AXIS_WIDTH - 6.0, 11.0, "text-anchor=\"end\"", name);
    for tick in (0..=top / unit).step_by(spacing) {
        let level = y(tick * unit);
        svg += &path(
            &format!("M{AXIS_WIDTH} {level:.1}H{width}"),
            "stroke=\"currentColor\" opacity=\".15\"",
        );
        svg += &text(AXIS_WIDTH - 6.0, level + 4.0, "text-anchor=\"end\"", &tick.to_string());
    }
    svg
}

/// As many as fit in two rows, starting with the last.
fn labels(frames: &[Frame], width: f64, slot: f64) -> String {
    let (mut svg, mut free_up_to) = (String::new(), [f64::MAX; 2]);
    // Where the columns are narrow, a second row would only be clutter.
    let rows = if slot < 40.0 { 1 } else { 2 };
    for (index, frame) in frames.iter().enumerate().rev() {
        let label: String = frame.label().chars().take(28).collect();
        let half = label.chars().count() as f64 * CHARACTER / 2.0;
        let middle = (AXIS_WIDTH + slot * (index as f64 + 0.5)).clamp(half, width - half);
        if let Some(row) = (0..rows).find(|&row| middle + half <= free_up_to[row]) {
            let colour =
                if frame.step.is_none() { format!(" fill=\"{ALARM}\"") } else { String::new() };
            let level = PLOT_TOP + PLOT_HEIGHT + 17.0 + 14.0 * row as f64;
            svg += &text(middle, level, &format!("text-anchor=\"middle\"{colour}"), &label);
            free_up_to[row] = middle - half - 4.0;
        }
    }
    svg
}

/// The legend of what these frames have, and its height.
pub fn legend<'a>(
    frames: impl Iterator<Item = &'a Frame<'a>> + Clone,
    width: f64,
) -> (String, f64) {
    let square = "v-10h10v10z";
    let mut entries = Vec::new();
    for (layer, (name, colour)) in layers().into_iter().enumerate() {
        if frames.clone().any(|frame| frame.layers[layer] > 0) {
            entries.push((name, square, format!("fill=\"{colour}\"")));
        }
    }
    entries.push(("peak".into(), square, "opacity=\".16\"".into()));
    entries.push(("reserved".into(), "m0 -4h11v-1.5h-11z", String::new()));
    let (mut svg, mut x, mut y) = (String::new(), AXIS_WIDTH, 16.0);
    for (name, shape, style) in entries {
        let length = 15.0 + name.len() as f64 * CHARACTER;
        if x + length > width {
            (x, y) = (AXIS_WIDTH, y + 18.0);
        }
        svg += &(path(&format!("M{x:.1} {y}{shape}"), &style) + &text(x + 15.0, y, "", &name));
        x += length + 8.0;
    }
    (svg, y + 6.0)
}

fn path(outline: &str, style: &str) -> String {
    if outline.is_empty() { String::new() } else { format!("<path d=\"{outline}\" {style}/>") }
}

pub fn text(x: f64, y: f64, style: &str, words: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" {style}>{}</text>", escaped(words))
}
