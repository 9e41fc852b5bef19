//! Scratch folders that do not pile up, however the command ends.
//!
//! A run holds a lock in each of its folders. The system frees the lock when the run dies, so a
//! folder whose lock is free belongs to nobody.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result};
use fs4::FileExt;
use tempfile::TempDir;

const PREFIX: &str = "run-";
const LOCK: &str = ".lock";

/// It is removed when it is dropped, or else by the next run.
pub struct Workdir {
    // Closed first, since Windows does not remove an open file.
    _lock: File,
    folder: TempDir,
}

impl Workdir {
    pub fn new(parent: &Path) -> Result<Workdir> {
        // While this is held, no other run can find a folder that has no lock yet.
        let _turn = lock(parent)?;
        let attempt = || {
            remove_abandoned(parent)?;
            let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
            anyhow::Ok(Workdir { _lock: lock(folder.path())?, folder })
        };
        attempt().with_context(|| format!("cannot write in {}", parent.display()))
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Makes the folder, and waits until no other run has it. Dropping the file lets it go.
pub fn lock(folder: &Path) -> Result<File> {
    let attempt = || {
        fs::create_dir_all(folder)?;
        let file = File::create(folder.join(LOCK))?;
        FileExt::lock(&file).map(|()| file)
    };
    attempt().with_context(|| format!("cannot write in {}", folder.display()))
}

fn remove_abandoned(parent: &Path) -> Result<()> {
    for entry in parent.read_dir()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_held =
            || File::open(entry.path().join(LOCK)).is_ok_and(|it| FileExt::try_lock(&it).is_err());
        if name.starts_with(PREFIX) && !is_held() {
            // Its owner may be removing it at this moment.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    Ok(())
}

#[test]
fn the_folders_of_stopped_runs_go_and_all_others_stay() {
    let parent = tempfile::tempdir().unwrap();
    let running = Workdir::new(parent.path()).unwrap();
    for file in ["run-killed/.lock", "outcomes/saved"] {
        crate::files::write(&parent.path().join(file), "").unwrap();
    }
    let own = Workdir::new(parent.path()).unwrap().path().to_owned();
    let exists = |name| parent.path().join(name).exists();
    assert_eq!(["run-killed", "outcomes/saved"].map(exists), [false, true]);
    assert!(running.path().exists() && !own.exists());
}
