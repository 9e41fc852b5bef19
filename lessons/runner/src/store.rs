//! Files that must survive the command being killed, and that later releases must still open.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use hmac_sha256::Hash;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A file from a later release. It is not damaged, so it must not be rebuilt.
#[derive(Debug)]
pub struct NewerVersion(u64);

impl std::fmt::Display for NewerVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "its format version is {}, which needs a newer vramlings", self.0)
    }
}

impl std::error::Error for NewerVersion {}

/// At every moment the file is either whole and old, or whole and new.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let attempt = || {
        let folder =
            path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        // Made as any other file is, since a temporary one could be read by its owner alone.
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        file.write_all(bytes)?;
        file.as_file().sync_data()?;
        anyhow::Ok(file.persist(path).map(drop)?)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    replace(path, (serde_json::to_string_pretty(value)? + "\n").as_bytes())
}

/// JSON with a `version` of at most `known`.
pub fn parse_versioned<T: DeserializeOwned>(text: &str, known: u32) -> Result<T> {
    let value: serde_json::Value = serde_json::from_str(text)?;
    match value["version"].as_u64().context("it has no format version")? {
        version if version > known.into() => Err(NewerVersion(version).into()),
        _ => Ok(serde_json::from_value(value)?),
    }
}

/// The same for a file that an editor has only given a byte-order mark or other line endings.
pub fn fingerprint(bytes: &[u8]) -> String {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let plain: Vec<u8> = bytes.iter().copied().filter(|&byte| byte != b'\r').collect();
    hexadecimal(Hash::hash(&plain))
}

/// Each part's length counts, so that no two lists give the same digest.
pub fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Hash::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hexadecimal(hasher.finalize())
}

fn hexadecimal(sha256: [u8; 32]) -> String {
    sha256.iter().map(|byte| format!("{byte:02x}")).collect()
}
