//! Grading's place in the target folder. Nothing is written in the course itself.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::saved::digest;
use crate::course::Course;
use crate::workdir::Workdir;

pub struct Scratch {
    /// What earlier runs saved.
    pub outcomes: PathBuf,
    run: Workdir,
}

impl Scratch {
    pub fn new(course: &Course) -> Result<Scratch> {
        let mut folder = course.target().join("grade");
        // Several courses may share a target folder.
        if !folder.starts_with(&course.root) {
            folder.push(&digest([course.root.as_os_str().as_encoded_bytes()])[..16]);
        }
        Ok(Scratch { outcomes: folder.join("outcomes"), run: Workdir::new(&folder)? })
    }

    /// This run's own folder.
    pub fn folder(&self) -> &Path {
        self.run.path()
    }
}
