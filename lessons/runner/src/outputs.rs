//! The files that a user names for a command's results.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use vramlings_trace::outputs::{check, is_same_file};

use crate::files;

/// No report of ours is larger.
const MAX_REPORT_BYTES: u64 = 64 << 20;

/// Call this before anything that can fail. It refuses an output that cannot be written, or that is
/// an input or another output. It also discards the reports that an earlier run left there, so that
/// none passes for that of a run that fails or is killed.
pub fn claim(outputs: &[&Path], inputs: &[&Path]) -> Result<()> {
    for path in outputs {
        if is_report(path) && !inputs.iter().any(|input| is_same_file(path, input)) {
            discard(path).with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    outputs.iter().try_for_each(|path| files::make_room_for(path))?;
    Ok(check(outputs, inputs)?)
}

/// Whether a program could take the file for a result: our JSON, Gradescope's, or JUnit's XML. Any
/// other file is left until there is a result, as it may be an input that was named in the wrong place.
fn is_report(path: &Path) -> bool {
    let mut text = String::new();
    let mut read = || File::open(path)?.take(MAX_REPORT_BYTES).read_to_string(&mut text);
    if !path.is_file() || read().is_err() {
        return false;
    }
    match serde_json::from_str::<Value>(&text) {
        Ok(json) => json["version"].is_u64() || json["score"].is_number(),
        Err(_) => text.starts_with("<?xml") && text.contains("<testsuites"),
    }
}

/// A link or a private file is only emptied, so that it stays what it is.
fn discard(path: &Path) -> std::io::Result<()> {
    if path.is_symlink() || files::is_private(path) {
        return File::create(path).map(drop);
    }
    fs::remove_file(path)
}
