//! Grading's place in the target folder.

use std::path::{Path, PathBuf};

use anyhow::Result;
use vramlings_runner::course::Course;
use vramlings_runner::store::digest;
use vramlings_runner::workdir::Workdir;

pub struct Scratch {
    /// What earlier runs saved.
    pub outcomes: PathBuf,
    folder: PathBuf,
}

impl Scratch {
    pub fn new(course: &Course) -> Result<Scratch> {
        let mut folder = course.target()?.join("grade");
        // Several courses may share a target folder.
        if !folder.starts_with(&course.root) {
            folder.push(&digest([course.root.as_os_str().as_encoded_bytes()])[..16]);
        }
        // This shows at once that it can be written, and removes what stopped runs have left.
        Workdir::new(&folder)?;
        Ok(Scratch { outcomes: folder.join("outcomes"), folder })
    }

    /// Where programs are built, and archives are unpacked.
    pub fn folder(&self) -> &Path {
        &self.folder
    }
}
