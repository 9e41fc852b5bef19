//! What a learner has done, in `.vramlings/progress.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::store::{self, NewerVersion};

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    version: u32,
    /// Such as `lesson01/gallery`, as are the keys below.
    pub current: Option<String>,
    pub exercises: BTreeMap<String, Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The fingerprint of the file that passed. Once it is edited, it has to pass again.
    pub passed: Option<String>,
    pub hints_shown: usize,
}

fn path(root: &Path) -> PathBuf {
    root.join(".vramlings/progress.json")
}

pub fn exists(root: &Path) -> bool {
    path(root).exists()
}

impl Progress {
    /// A damaged file is set aside. The checks can tell again what is done.
    pub fn load(root: &Path) -> Result<Progress> {
        let (path, empty) =
            (path(root), Progress { version: VERSION, current: None, exercises: BTreeMap::new() });
        if !path.exists() {
            return Ok(empty);
        }
        match crate::text::read(&path).and_then(|text| store::parse_versioned(&text, VERSION)) {
            Ok(progress) => Ok(progress),
            Err(error) if error.is::<NewerVersion>() => {
                Err(error.context(path.display().to_string()))
            }
            Err(error) => {
                let aside = path.with_extension("damaged");
                std::fs::rename(&path, &aside)
                    .with_context(|| format!("cannot move {}", path.display()))?;
                eprintln!(
                    "Your progress file is damaged ({error:#}), and is now {}. The checks will rebuild it.",
                    aside.display()
                );
                Ok(empty)
            }
        }
    }

    /// Applies a change to the file as it is now, as another terminal may have written to it.
    pub fn change(&mut self, root: &Path, change: impl FnOnce(&mut Progress)) -> Result<()> {
        if exists(root) {
            *self = Progress::load(root)?;
        }
        let before = self.clone();
        change(self);
        // Waiting for the disk would delay every verdict of watch mode.
        if *self == before && exists(root) { Ok(()) } else { store::write_json(&path(root), self) }
    }
}

/// Carries what is recorded of a lesson over to its new number.
pub fn renumber(root: &Path, from: &str, to: &str) -> Result<()> {
    if !exists(root) {
        return Ok(());
    }
    let moved = |key: String| key.replace(&format!("lesson{from}/"), &format!("lesson{to}/"));
    Progress::load(root)?.change(root, |progress| {
        progress.current = progress.current.take().map(moved);
        let entries = std::mem::take(&mut progress.exercises).into_iter();
        progress.exercises = entries.map(|(key, entry)| (moved(key), entry)).collect();
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Files of this version must open in every later release: never edit this one.
    const VERSION_1: &str = r#"{"version": 1, "current": "lesson01/gallery",
        "exercises": {"lesson01/saliency": {"passed": "ab12", "hints_shown": 2}}}"#;

    fn load(text: &str) -> (tempfile::TempDir, Result<Progress>) {
        let folder = tempfile::tempdir().unwrap();
        store::replace(&path(folder.path()), text.as_bytes()).unwrap();
        let progress = Progress::load(folder.path());
        (folder, progress)
    }

    #[test]
    fn version_1_opens_whole() {
        let progress = load(&format!("\u{feff}{VERSION_1}\r\n")).1.unwrap();
        assert_eq!(progress.current.as_deref(), Some("lesson01/gallery"));
        assert_eq!(
            progress.exercises["lesson01/saliency"],
            Entry { passed: Some("ab12".into()), hints_shown: 2 }
        );
    }

    #[test]
    fn a_damaged_file_is_set_aside_whole() {
        for damaged in ["", &VERSION_1[..40], r#"{"version": 1, "exercises": 7}"#] {
            let (folder, progress) = load(damaged);
            assert!(progress.unwrap().exercises.is_empty());
            assert_eq!(
                std::fs::read_to_string(path(folder.path()).with_extension("damaged")).unwrap(),
                damaged
            );
        }
    }

    #[test]
    fn a_newer_file_is_refused_and_left_alone() {
        let (folder, progress) = load(r#"{"version": 2}"#);
        assert!(format!("{:#}", progress.unwrap_err()).contains("needs a newer vramlings"));
        assert!(path(folder.path()).exists());
    }
}
