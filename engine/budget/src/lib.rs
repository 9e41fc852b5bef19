//! Whether the training of a Llama-like model fits a card. This is `vramlings budget`.
//!
//! A `job` runs on the `dry` backend. A `plan` tries it and its remedies, and `report` and `json`
//! show the result.

mod caveats;
mod job;
mod json;
mod plan;
mod report;

pub use job::{Job, Lora, MAX_BATCH};
pub use json::json;
pub use plan::Plan;
pub use report::text;

/// PEFT's name for every linear layer of a block.
pub const ALL_LINEAR: &str = "all-linear";
