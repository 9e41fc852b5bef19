//! Where the results go.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use vramlings_runner::{files, store};

/// A file system takes 255 bytes.
const MAX_NAME_BYTES: usize = 240;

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

/// Each student's JSON and Markdown, in a folder that is named after them as far as a folder can be.
pub fn report_paths<'a>(
    folder: &Path,
    students: impl Iterator<Item = &'a str>,
) -> Vec<[PathBuf; 2]> {
    let is_forbidden = |it: char| {
        ['/', '\0'].contains(&it)
            || cfg!(windows) && (it.is_control() || r#"\:*?"<>|"#.contains(it))
    };
    let mut taken = HashSet::new();
    let paths = students.map(|student| {
        let end = (0..=MAX_NAME_BYTES).rfind(|&at| student.is_char_boundary(at)).unwrap_or(0);
        let mut name = student[..end].replace(is_forbidden, "_");
        while name.trim_matches('.').is_empty() || !taken.insert(name.clone()) {
            name.push('_');
        }
        ["report.json", "report.md"].map(|file| folder.join(&name).join(file))
    });
    paths.collect()
}
