//! Writing and listing files, with errors that name them.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

/// Makes the folders above `path`, so that a bad path shows before the work and not after it.
pub fn make_room_for(path: &Path) -> Result<()> {
    ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
    fs::create_dir_all(path.parent().unwrap_or(path))
        .with_context(|| format!("cannot write {}", path.display()))
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    make_room_for(path)?;
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(unix)]
pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.permissions().mode() & 0o100 != 0)
}

#[cfg(unix)]
pub fn make_executable(path: &Path) -> Result<()> {
    Ok(fs::set_permissions(path, PermissionsExt::from_mode(0o755))?)
}

/// Whether it is kept from the machine's other users.
#[cfg(unix)]
pub fn is_private(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.permissions().mode() & 0o004 == 0)
}

#[cfg(not(unix))]
pub fn is_private(_: &Path) -> bool {
    false
}

#[cfg(not(unix))]
pub fn is_executable(_: &Path) -> bool {
    false
}

#[cfg(not(unix))]
pub fn make_executable(_: &Path) -> Result<()> {
    Ok(())
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Every file under `folder`, sorted, with its [`relative`] name. `wanted` is asked about the
/// names of files and of folders.
pub fn under(folder: &Path, wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, PathBuf)>> {
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name();
    let mut found = Vec::new();
    for entry in walk.into_iter().filter_entry(|entry| wanted(&relative(entry.path(), folder))) {
        let entry = match entry {
            // An editor's lock file is a link to nowhere.
            Err(error) if error.path().is_some_and(|path| !wanted(&relative(path, folder))) => {
                continue;
            }
            entry => entry?,
        };
        if entry.file_type().is_file() {
            found.push((relative(entry.path(), folder), entry.into_path()));
        }
    }
    Ok(found)
}

/// The path from `folder`, with `/` between its parts on every platform.
pub fn relative(path: &Path, folder: &Path) -> String {
    let parts = path.strip_prefix(folder).unwrap_or(path).iter().map(|part| part.to_string_lossy());
    parts.collect::<Vec<_>>().join("/")
}

/// On Windows the compiler writes `\` in a path.
pub fn with_slashes(path: &str) -> String {
    path.replace('\\', "/")
}

/// Whether the last part of `name` is hidden, or was left by an editor, an archiver or a build.
pub fn is_litter(name: &str) -> bool {
    let last = name.rsplit('/').next().unwrap_or(name);
    last.starts_with('.')
        || last.starts_with('#') && last.ends_with('#')
        || ["__MACOSX", "__pycache__", "target"].contains(&last)
        || ["~", ".bak", ".orig", ".rej", ".snap.new"].iter().any(|ending| last.ends_with(ending))
}
