//! `lesson.yaml`.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

const VERSION: u32 = 1;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    #[serde(rename = "version")]
    _version: u32,
    pub title: String,
    pub minutes: u32,
    pub exercises: Vec<Exercise>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exercise {
    pub name: String,
    pub kind: Kind,
    pub points: u32,
    pub hints: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Predict,
    Fix,
    Build,
}

/// It is also the name of a file, a module and a test.
pub fn is_exercise_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Manifest> {
        Manifest::parse(&crate::text::read(path)?).with_context(|| path.display().to_string())
    }

    fn parse(text: &str) -> Result<Manifest> {
        // The version comes first, so that a newer file is not blamed for its new keys.
        #[derive(Deserialize)]
        #[serde(expecting = "the keys version, title, minutes and exercises")]
        struct Versioned {
            version: Option<u32>,
        }
        let version = serde_yaml::from_str::<Versioned>(text)?.version.unwrap_or(VERSION);
        ensure!(
            version == VERSION,
            "its format version is {version}, but this vramlings reads version {VERSION}"
        );

        let manifest: Manifest = serde_yaml::from_str(text)?;
        ensure!(!manifest.title.trim().is_empty(), "the title is empty");
        ensure!(manifest.minutes > 0, "minutes must be at least 1");
        ensure!(!manifest.exercises.is_empty(), "it lists no exercises");
        let mut names = HashSet::new();
        for Exercise { name, hints, .. } in &manifest.exercises {
            ensure!(
                is_exercise_name(name),
                "the exercise {name:?} must be named as its file is, in a-z, 0-9 and _"
            );
            ensure!(names.insert(name), "the exercise {name} is listed twice");
            ensure!(
                (2..=3).contains(&hints.len()),
                "the exercise {name} needs 2 or 3 hints, but has {}",
                hints.len()
            );
            ensure!(
                hints.iter().all(|hint| !hint.trim().is_empty()),
                "the exercise {name} has an empty hint"
            );
        }
        Ok(manifest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Files of this version must open in every later release: never edit this one.
    const VERSION_1: &str = "\
version: 1
title: Stored outputs
minutes: 45
exercises:
  - name: gallery
    kind: fix
    points: 15
    hints: [Look., Look closer.]
";

    fn refusal(from: &str, to: &str) -> String {
        Manifest::parse(&VERSION_1.replace(from, to)).unwrap_err().to_string()
    }

    #[test]
    fn version_1_opens_whole() {
        let Manifest { title, minutes, exercises, .. } = Manifest::parse(VERSION_1).unwrap();
        assert_eq!((title.as_str(), minutes), ("Stored outputs", 45));
        let Exercise { name, kind, points, hints } = &exercises[0];
        assert_eq!((name.as_str(), *kind, *points), ("gallery", Kind::Fix, 15));
        assert_eq!(hints, &["Look.", "Look closer."]);
    }

    #[test]
    fn a_mistyped_key_is_named_with_its_line() {
        let reason = refusal("points", "pionts");
        assert!(reason.contains("pionts") && reason.contains("line 7"), "{reason}");
    }

    #[test]
    fn each_fault_is_named() {
        assert!(refusal("version: 1", "version: 2\nnew_key: 1").contains("version is 2"));
        assert!(refusal("version: 1\n", "").contains("missing field `version`"));
        assert!(refusal("gallery", "../gallery").contains("must be named as its file is"));
        assert!(refusal("Look., ", "").contains("2 or 3 hints"));
        assert!(refusal("15", "-1").contains("points"));
    }
}
