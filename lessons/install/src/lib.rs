//! A course as a set of files, and getting it to where there is no checkout.
//!
//! `init`, `update`, `renumber` and `package` are subcommands, each with its `Options` and a `run`.
//! The other public modules serve handouts too.

mod bundle;
mod collisions;
mod contents;
pub mod hold_back;
pub mod init;
mod migrate;
pub mod numbering;
pub mod pack;
pub mod package;
pub mod pages;
mod record;
pub mod renumber;
mod settings;
pub mod update;
