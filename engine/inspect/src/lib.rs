//! What a snapshot from `torch.cuda.memory._dump_snapshot` says. This is `vramlings inspect`.
//!
//! `read` turns the file into `snapshot`s, and `history` works out what was where at each event.
//! `growth`, `failure` and `comparison` each answer one question. `text`, `json` and `picture` show
//! the answers.
//!
//! It is a crate of its own so that it can be optimised without slowing a lesson's first build.

#![warn(missing_docs)]

mod caches;
mod caveat;
mod comparison;
mod failure;
mod growth;
mod history;
mod json;
mod picture;
mod pools;
mod read;
mod releases;
mod replay;
mod report;
mod room;
mod segments;
mod snapshot;
mod stacks;
mod steps;
mod text;
mod visits;

pub use caveat::Accuracy;
pub use read::MAX_FILE_BYTES;
pub use report::{Options, Report};
pub use room::{Room, Size};
