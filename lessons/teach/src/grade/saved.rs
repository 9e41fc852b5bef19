//! Outcomes kept on disk, so that a run that was stopped goes on where it was.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use sha2::{Digest, Sha256};
use vramlings_runner::files;
use vramlings_runner::verdict::Verdict;

/// A file for each outcome, named by a digest of all that the outcome depends on.
pub struct Saved {
    pub folder: PathBuf,
}

impl Saved {
    /// A file that was cut short is not JSON, so that check just runs again.
    pub fn get(&self, key: &str) -> Option<Verdict> {
        serde_json::from_slice(&fs::read(self.folder.join(key)).ok()?).ok()
    }

    /// A check that was stopped is not remembered, since the machine may have been to blame.
    pub fn put(&self, key: &str, outcome: &Verdict) -> Result<()> {
        if matches!(outcome, Verdict::Stopped(_)) {
            return Ok(());
        }
        files::write(&self.folder.join(key), serde_json::to_vec(outcome)?)
    }
}

/// In hexadecimal. Each part's length counts, so that no two lists give the same digest.
pub fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
