//! A size of memory on the command line, and the room that it stands for.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use vramlings_engine::{Bytes, GIB, MIB, RealCard};

use crate::Accuracy;

/// Every unit is a power of 1,024.
#[derive(Clone, Copy)]
pub enum Size {
    /// Such as `24GiB`.
    Exact(usize),
    /// Such as `24GB`: what a card is sold as, which is more than PyTorch can use.
    OnTheBox(usize),
}

impl FromStr for Size {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Size> {
        let bytes = parse_size::Config::new().with_binary().parse_size(text).ok();
        let fitting = bytes.filter(|bytes| (1 << 20..=1 << 50).contains(bytes));
        let bytes =
            fitting.context("give a size from 1MiB to 1PiB with its unit, such as 24GiB")?;
        let is_on_the_box = text.to_lowercase().trim_end().trim_end_matches('b').ends_with('g');
        Ok(if is_on_the_box { Size::OnTheBox } else { Size::Exact }(bytes as usize))
    }
}

impl Size {
    /// `card` is the one that the user named, if any.
    pub fn room(self, card: Option<RealCard>) -> Room {
        let size = match self {
            Size::Exact(bytes) => return Room { bytes, source: Source::Exact },
            Size::OnTheBox(size) => size,
        };
        let is_sold_so = |card: &RealCard| card.sold_as_gb * GIB == size;
        if let Some(card) = card.filter(is_sold_so) {
            return Room::of(card);
        }
        if let Some(card) = RealCard::all().filter(is_sold_so).min_by_key(RealCard::room) {
            return Room { bytes: card.room(), source: Source::Smallest(card) };
        }
        let scaled = |card: &RealCard| {
            (size as u128 * card.room() as u128 / (card.sold_as_gb * GIB) as u128) as usize
        };
        let card = RealCard::all().min_by_key(scaled).expect("the table has cards");
        Room { bytes: (scaled(&card) / MIB).max(1) * MIB, source: Source::Estimate { size, card } }
    }
}

/// What PyTorch's allocator may use. It displays as a sentence that says where the figure is from.
#[derive(Clone, Copy)]
pub struct Room {
    /// How much.
    pub bytes: usize,
    source: Source,
}

#[derive(Clone, Copy)]
enum Source {
    Exact,
    Card(RealCard),
    /// Of the cards that are sold with the size.
    Smallest(RealCard),
    /// No card is sold with `size`, and this one has the least room for its own.
    Estimate {
        size: usize,
        card: RealCard,
    },
}

impl Room {
    /// The card's total, less the CUDA context.
    pub fn of(card: RealCard) -> Room {
        Room { bytes: card.room(), source: Source::Card(card) }
    }

    /// Whether no known card has the size.
    pub fn is_estimate(&self) -> bool {
        matches!(self.source, Source::Estimate { .. })
    }

    /// The size alone, for use in a sentence.
    pub fn amount(&self) -> String {
        match self.source {
            Source::Exact => Bytes(self.bytes).to_string(),
            Source::Card(_) | Source::Smallest(_) => in_gib(self.bytes),
            Source::Estimate { .. } => format!("about {}", in_gib(self.bytes)),
        }
    }

    /// The `room` of a JSON report.
    pub fn json(&self) -> Value {
        let card = match self.source {
            Source::Card(card) | Source::Smallest(card) => Some(card),
            Source::Exact | Source::Estimate { .. } => None,
        };
        let accuracy = if self.is_estimate() { Accuracy::Estimate } else { Accuracy::Exact };
        json!({
            "card": card.map(|card| card.key),
            "total": card.map_or(self.bytes, |card| card.total_memory),
            "context": card.map_or(0, |card| card.context_overhead),
            "accuracy": accuracy.name(),
            "reason": self.to_string(),
        })
    }
}

impl fmt::Display for Room {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let less_context = |card: RealCard| {
            let (total, context) = (in_gib(card.total_memory), Bytes(card.context_overhead));
            format!("{total}, of which the CUDA context takes {context}")
        };
        match self.source {
            Source::Exact => {
                write!(f, "The size is exact, with nothing taken off for the CUDA context.")
            }
            Source::Card(card) => write!(f, "The {} has {}.", card.card.name, less_context(card)),
            Source::Smallest(card) => write!(
                f,
                "Of the known cards of {} GB, the {} has the least room: {}.",
                card.sold_as_gb,
                card.card.name,
                less_context(card)
            ),
            Source::Estimate { size, card } => write!(
                f,
                "The room is an estimate, as no known card has {} GB: it is {:.1}% of that, as on \
                 the {}, which has the least.",
                size as f32 / GIB as f32,
                100.0 * card.room() as f64 / (card.sold_as_gb * GIB) as f64,
                card.card.name
            ),
        }
    }
}

fn in_gib(bytes: usize) -> String {
    format!("{:.2} GiB", bytes as f64 / GIB as f64)
}
