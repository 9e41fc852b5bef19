//! What grading keeps between runs, and nobody but the instructor may see.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use vramlings_runner::course::Course;
use vramlings_runner::{files, store, text, workdir};

/// No handout has it, and `update` leaves it alone.
const FOLDER: &str = ".vramlings/grading";

/// A folder of JSON files. One run at a time has it.
pub struct Private {
    folder: PathBuf,
    /// A course that is read-only now may have been graded before.
    in_course: PathBuf,
    _turn: std::fs::File,
}

impl Private {
    /// That of a read-only course is in `scratch`.
    pub fn open(course: &Course, scratch: &Path) -> Result<Private> {
        let in_course = course.root.join(FOLDER);
        let folder =
            if course.is_read_only() { scratch.join("private") } else { in_course.clone() };
        let _turn = workdir::lock(&folder)?;
        #[cfg(unix)]
        {
            // Some file systems have no permissions.
            let only_the_owner = std::os::unix::fs::PermissionsExt::from_mode(0o700);
            let _ = std::fs::set_permissions(&folder, only_the_owner);
        }
        // The course's own `.gitignore` may have been edited.
        files::write(&folder.join(".gitignore"), "*\n")?;
        Ok(Private { folder, in_course, _turn })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn read<T: DeserializeOwned>(&self, name: &str, version: u32) -> Result<Option<T>> {
        let mut places = [self.path(name), self.in_course.join(name)].into_iter();
        let Some(path) = places.find(|path| path.exists()) else { return Ok(None) };
        let found = store::parse_versioned(&text::read(&path)?, version);
        found.map(Some).with_context(|| format!("cannot use {}", path.display()))
    }

    pub fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        store::write_json(&self.path(name), value)
    }
}
