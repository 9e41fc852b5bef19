//! Makes cargo go by what files hold. On its own it goes by their dates, and so it misses a file
//! that arrives with an old one, such as a backup that is moved back.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use cargo_metadata::Artifact;
use sha2::{Digest, Sha256};

use crate::cargo::Build;
use crate::files;

/// The harness's `lesson!` reads this variable, so cargo builds a lesson anew when it changes.
pub const LESSON_SOURCES: &str = "VRAMLINGS_SOURCES";

/// Of the names and the contents of the Rust files under a folder.
pub fn digest(folder: &Path) -> Result<String> {
    let mut hasher = Sha256::new();
    for (name, path) in files::under(folder, |name| !files::is_litter(name))? {
        if name.ends_with(".rs") {
            hasher.update(name);
            hasher.update(Sha256::digest(files::read(&path)?));
        }
    }
    Ok(crate::store::fingerprint(&hasher.finalize()))
}

/// As [`Build::run`], but a library of the course is built again if its sources are no longer those
/// that this command saw it built from.
pub fn build(command: &mut Command) -> Result<Build> {
    let build = Build::run(command)?;
    if !discard_stale(&build)? {
        return Ok(build);
    }
    let build = Build::run(command)?;
    discard_stale(&build)?;
    Ok(build)
}

/// Whether there was any. Beside each other library, a note says what it was built from, and when.
fn discard_stale(build: &Build) -> Result<bool> {
    let is_own = |it: &&Artifact| it.target.is_lib() && it.package_id.repr.starts_with("path+");
    let mut has_stale = false;
    for Artifact { target, filenames, fresh, .. } in build.artifacts.iter().filter(is_own) {
        let Some((library, sources)) = filenames.last().zip(target.src_path.parent()) else {
            continue;
        };
        let built = format!("{:?} ", library.metadata()?.modified()?);
        let (note, now) =
            (library.with_extension("sources"), built.clone() + &digest(sources.as_ref())?);
        match fs::read_to_string(&note) {
            Ok(then) if then == now => {}
            Ok(then) if *fresh && then.starts_with(&built) => {
                fs::remove_file(library).with_context(|| format!("cannot remove {library}"))?;
                has_stale = true;
            }
            _ => crate::store::replace(note.as_ref(), now.as_bytes())?,
        }
    }
    Ok(has_stale)
}

#[test]
fn a_library_with_an_old_date_is_built_again() {
    let folder = tempfile::tempdir().unwrap();
    let (root, source) = (folder.path(), folder.path().join("src/lib.rs"));
    files::write(&root.join("Cargo.toml"), "[package]\nname = \"a\"\n[workspace]").unwrap();
    let is_fresh_with = |text: &str| {
        files::write(&source, text).unwrap();
        let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30);
        fs::File::options().write(true).open(&source).unwrap().set_modified(long_ago).unwrap();
        let mut cargo = crate::cargo::command();
        cargo.args(["build", "--message-format", "json", "--target-dir", "target"]);
        build(cargo.current_dir(root)).unwrap().artifacts[0].fresh
    };
    assert_eq!(["// 1", "// 1", "// 2", "// 2"].map(is_fresh_with), [false, true, false, true]);
}
