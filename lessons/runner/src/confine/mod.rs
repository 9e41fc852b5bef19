//! Has the kernel confine the compiler and the check, when they work on a student's code.
//!
//! Only grading does this, so a learner builds none of it. The check also confines itself further,
//! a learner's too: see the harness's `confine.rs`.

#[cfg(all(feature = "grading", target_os = "linux"))]
#[path = "linux.rs"]
mod system;
#[cfg(not(all(feature = "grading", target_os = "linux")))]
#[path = "elsewhere.rs"]
mod system;

use std::path::Path;

pub use system::ensure_possible;
pub(crate) use system::{limit, spawn};

use crate::toolchain::Toolchain;

/// All that a confined process can reach, besides the system's programs and libraries.
#[cfg_attr(not(all(feature = "grading", target_os = "linux")), allow(dead_code))]
pub(crate) struct Access<'a> {
    pub toolchain: &'a Toolchain,
    pub folder: &'a Path,
    pub may_write: bool,
}
