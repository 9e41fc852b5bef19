//! A system that can neither confine another process nor limit it.

use std::process::{Child, Command};

use anyhow::{Result, bail};

use super::Access;

const REASON: &str = "only Linux can do that";

pub fn ensure_possible() -> Result<()> {
    bail!(REASON)
}

pub fn spawn(_: &mut Command, _: &Access) -> Result<Child> {
    bail!(REASON)
}

pub fn limit(_: &Child, _seconds: u32, _memory_mib: u32) -> Result<()> {
    Ok(())
}
