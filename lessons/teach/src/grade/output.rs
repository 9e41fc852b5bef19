//! Where the results go.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::Value;
use vramlings_runner::{files, outputs, store, text};

use super::roster;

/// A file system takes 255 bytes.
const MAX_NAME_BYTES: usize = 240;

/// No result of ours is larger.
const MAX_RESULT_BYTES: u64 = 64 << 20;

/// Call this before grading. Beyond what [`outputs::claim`] refuses, no file is replaced but an empty
/// one or an earlier result. `reports` may lie among students' files, so no link there is followed.
pub fn claim(
    named: &[&Path],
    upload: Option<&Path>,
    reports: &[PathBuf],
    inputs: &[&Path],
) -> Result<()> {
    let named = named.iter().map(|&path| (path, may_replace(path, is_a_result)));
    // A small export looks just like an upload, so no other output may replace one.
    let named = named.chain(upload.map(|path| (path, may_replace(path, roster::is_an_upload))));
    let reports =
        reports.iter().map(|path| (&**path, !path.is_symlink() && may_replace(path, is_a_result)));
    let (free, taken): (Vec<_>, Vec<_>) = named.chain(reports).partition(|it| it.1);
    outputs::claim(&Vec::from_iter(free.iter().map(|it| it.0)), inputs)?;
    if let Some((path, _)) = taken.first() {
        bail!(
            "cannot write {}: it exists, and is no earlier result of grading; choose another place",
            path.display()
        );
    }
    Ok(())
}

fn may_replace(path: &Path, is_ours: fn(&str) -> bool) -> bool {
    // `/dev/stdout` may lead to a log.
    let file = path.metadata().ok().filter(|it| it.is_file() && !path.starts_with("/dev/stdout"));
    let read = || text::decode(&files::read(path)?);
    file.is_none_or(|it| {
        it.len() <= MAX_RESULT_BYTES && read().is_ok_and(|it| it.trim().is_empty() || is_ours(&it))
    })
}

/// In any format of any release.
fn is_a_result(text: &str) -> bool {
    if let Ok(json) = serde_json::from_str::<Value>(text) {
        let has_marks = json["exercises"].is_array() || json["tests"].is_array();
        return has_marks && json["score"].is_number();
    }
    let first = text.lines().next().unwrap_or_default();
    let is_titled = |start: &str, end: &str| first.starts_with(start) && first.ends_with(end);
    // A spreadsheet may have saved the gradebook again.
    let header = first.split([',', ';', '\t']).map(|cell| cell.trim_matches('"'));
    header.take(3).eq(["student", "score", "max_score"])
        || is_titled("# ", " points") && text.contains("| Lesson | Exercise |")
        || is_titled("# Summary of ", " students")
        || first.starts_with("<?xml") && text.contains("<testsuite name=\"lesson")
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
