//! Outcomes kept on disk, so that a run that was stopped goes on where it was.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use vramlings_runner::check::Outcome;
use vramlings_runner::files;

/// A file for each outcome, named by a digest of all that the outcome depends on.
pub struct Saved {
    pub folder: PathBuf,
}

impl Saved {
    /// A file that was cut short is not JSON, so that check just runs again.
    pub fn get(&self, key: &str) -> Option<Outcome> {
        serde_json::from_slice(&fs::read(self.folder.join(key)).ok()?).ok()
    }

    /// A check that was stopped is not remembered, since the machine may have been to blame.
    pub fn put(&self, key: &str, outcome: &Outcome) -> Result<()> {
        if matches!(outcome, Outcome::Stopped(_)) {
            return Ok(());
        }
        files::write(&self.folder.join(key), serde_json::to_vec(outcome)?)
    }
}
