//! Finds a course, builds one answer against its check, confines it, and returns the verdict.

pub mod cargo;
pub mod course;
pub mod files;
pub mod freshness;
pub mod manifest;
#[cfg(feature = "outputs")]
pub mod outputs;
pub mod printing;
pub mod process;
pub mod progress;
pub mod screen;
pub mod starters;
pub mod store;
pub mod text;
pub mod verdict;
pub mod workdir;

pub use printing::print;
