//! Where the results go.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, ensure};

use super::formats;
use super::report::Report;
use crate::{files, store};

/// A file system takes 255 bytes.
const MAX_NAME_BYTES: usize = 240;

/// Finds a bad path before the work and not after it.
pub fn prepare(outputs: &[&Path], inputs: &[&Path]) -> Result<()> {
    let mut taken: HashSet<_> = inputs.iter().filter_map(|path| path.canonicalize().ok()).collect();
    for path in outputs {
        files::make_room_for(path)?;
        let place = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let is_free = taken.insert(place) || !path.is_file() && path.exists();
        ensure!(is_free, "cannot write {}: the command names it twice", path.display());
    }
    Ok(())
}

/// Whether a file can be put in its place, as none can be in that of `/dev/stdout`.
pub fn is_ordinary(path: &Path) -> bool {
    path.symlink_metadata().map_or(true, |entry| entry.is_file())
}

/// A full disk leaves the earlier file whole. One that was private stays so.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    if !is_ordinary(path) {
        return files::write(path, bytes);
    }
    let earlier = path.metadata();
    store::replace(path, bytes.as_ref())?;
    Ok(earlier.map_or(Ok(()), |it| std::fs::set_permissions(path, it.permissions()))?)
}

/// A folder for each student, named after them as far as a folder can be.
pub fn write_reports<'a>(
    folder: &Path,
    reports: impl Iterator<Item = (&'a str, &'a Report)>,
) -> Result<()> {
    let is_forbidden = |it: char| {
        ['/', '\0'].contains(&it)
            || cfg!(windows) && (it.is_control() || r#"\:*?"<>|"#.contains(it))
    };
    let mut taken = HashSet::new();
    for (student, report) in reports {
        let end = (0..=MAX_NAME_BYTES).rfind(|&at| student.is_char_boundary(at)).unwrap_or(0);
        let mut name = student[..end].replace(is_forbidden, "_");
        while name.trim_matches('.').is_empty() || !taken.insert(name.clone()) {
            name.push('_');
        }
        files::write(&folder.join(&name).join("report.json"), formats::json(report))?;
        files::write(&folder.join(&name).join("report.md"), formats::markdown(report))?;
    }
    Ok(())
}
