//! `.vramlings/course.json`: the files as they were handed out, which tells an edited file from an
//! old one, and a lesson of the course from its owner's.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use semver::Version;
use serde::{Deserialize, Serialize};
use vramlings_runner::{store, text};

pub const FILE: &str = ".vramlings/course.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u32,
    pub release: Version,
    /// The fingerprint of each.
    pub files: BTreeMap<String, String>,
}

impl Record {
    /// Of this release, with no files yet.
    pub fn new() -> Record {
        let release = env!("CARGO_PKG_VERSION").parse().expect("cargo has checked it");
        Record { version: VERSION, release, files: BTreeMap::new() }
    }

    pub fn read(root: &Path) -> Result<Record> {
        store::parse_versioned(&text::read(&root.join(FILE))?, VERSION)
    }

    pub fn has_lesson(&self, number: &str) -> bool {
        self.files.contains_key(&format!("lessons/lesson{number}/lesson.yaml"))
    }
}

#[test]
fn version_1_opens_whole() {
    let text = r#"{"version": 1, "release": "0.1.0", "files": {"a": "b"}}"#;
    let record: Record = store::parse_versioned(text, VERSION).unwrap();
    assert_eq!((record.release, record.files["a"].as_str()), (Version::new(0, 1, 0), "b"));
}
