//! Each lesson's exercises as they were shipped, for `reset` and `init`.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::course::Lesson;
use crate::{store, text};

pub const FILE: &str = "starters.json";
const VERSION: u32 = 1;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Starters {
    version: u32,
    pub exercises: BTreeMap<String, String>,
}

impl Starters {
    pub fn parse(text: &str) -> Result<Starters> {
        store::parse_versioned(text, VERSION)
    }

    pub fn read(lesson: &Lesson) -> Result<Starters> {
        let attempt = || Starters::parse(&text::read(&lesson.folder.join(FILE))?);
        attempt().with_context(|| {
            format!("{} has no usable {FILE}; `vramlings verify` writes it", lesson.name)
        })
    }

    /// For a lesson whose exercises have just been proved to be unsolved.
    pub fn save(lesson: &Lesson) -> Result<()> {
        let read = |name: &String| Ok((name.clone(), text::read(&lesson.exercise_file(name))?));
        let exercises = lesson
            .manifest
            .exercises
            .iter()
            .map(|exercise| read(&exercise.name))
            .collect::<Result<_>>()?;
        let starters = Starters { version: VERSION, exercises };
        if Starters::read(lesson).ok().as_ref() != Some(&starters) {
            store::write_json(&lesson.folder.join(FILE), &starters)?;
            eprintln!("wrote lessons/{}/{FILE}", lesson.name);
        }
        Ok(())
    }
}
