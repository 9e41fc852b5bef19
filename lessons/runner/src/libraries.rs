//! The libraries that lessons depend on. Cargo builds them once, in the course's own `target/`.
//!
//! Cargo goes by the dates of files, and so misses one that arrives with an old date. A note beside
//! each of the course's libraries therefore says which texts it was built from.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::store::{self, digest};
use crate::{cargo, files};

/// By path from the course's root.
pub type Sources = BTreeMap<String, Vec<u8>>;

/// A message of `cargo build` about a crate that it has built.
#[derive(Deserialize)]
pub struct Library {
    package_id: String,
    target: Target,
    filenames: Vec<PathBuf>,
    fresh: bool,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    src_path: PathBuf,
}

/// A message about a build script that it has run.
#[derive(Deserialize)]
struct Script {
    env: Vec<(String, PathBuf)>,
}

/// Runs a `cargo build`, and again if a library's sources are not those that it was built from.
/// The path is that of the linker, if cargo has told the shared library's build script of one.
pub fn build(cargo: &mut Command, root: &Path) -> Result<(Vec<Library>, Option<PathBuf>)> {
    cargo.args(["--lib", "--message-format=json-render-diagnostics"]).current_dir(root);
    loop {
        let messages = cargo::output(cargo).context("the course's own libraries did not build")?;
        let built = messages.lines().filter_map(|line| serde_json::from_str::<Library>(line).ok());
        let libraries: Vec<_> = built.filter(|it| it.target.kind != ["custom-build"]).collect();
        let stale = libraries.iter().map(|library| library.discard_if_stale(root));
        if !stale.collect::<Result<Vec<_>>>()?.contains(&true) {
            let scripts = messages.lines().filter_map(|it| serde_json::from_str::<Script>(it).ok());
            let linker = scripts.flat_map(|it| it.env).find(|(name, _)| name == "VRAMLINGS_LINKER");
            return Ok((libraries, linker.map(|(_, path)| path)));
        }
    }
}

impl Library {
    pub fn is_of(&self, package: &str) -> bool {
        self.target.name == package.replace('-', "_")
    }

    /// The first is the one to link.
    pub fn files(&self) -> &[PathBuf] {
        &self.filenames
    }

    /// A text that changes whenever it is built anew.
    pub fn stamp(&self) -> String {
        let date = self.filenames.first().map(|file| file.metadata().and_then(|it| it.modified()));
        format!("{} {date:?}\n", self.target.name)
    }

    /// Its Rust files, unless it is from a registry, where they never change.
    pub fn sources(&self, root: &Path) -> Result<Sources> {
        let folder = self.target.src_path.parent().filter(|_| self.package_id.starts_with("path+"));
        let Some(folder) = folder else { return Ok(Sources::new()) };
        let found = files::under(folder, |name| !files::is_litter(name))?.into_iter();
        let found = found.filter(|(name, _)| name.ends_with(".rs"));
        found.map(|(_, path)| Ok((files::relative(&path, root), files::read(&path)?))).collect()
    }

    fn discard_if_stale(&self, root: &Path) -> Result<bool> {
        let sources = self.sources(root)?;
        let Some(file) = self.filenames.last().filter(|_| !sources.is_empty()) else {
            return Ok(false);
        };
        let (note, stamp) = (file.with_extension("sources"), self.stamp());
        let now = stamp.clone() + &digest(sources.iter().flat_map(|it| [it.0.as_bytes(), it.1]));
        let then = fs::read_to_string(&note).unwrap_or_default();
        let is_stale = then != now && self.fresh && then.starts_with(&stamp);
        if is_stale {
            // Cargo makes the first file of a shared library anew from a second, which it does not name.
            let second = file.with_file_name("deps").join(file.file_name().unwrap_or_default());
            let _ = fs::remove_file(second);
            fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display()))?;
        } else if then != now {
            store::replace(&note, now.as_bytes())?;
        }
        Ok(is_stale)
    }
}

#[test]
fn a_library_with_an_old_date_is_built_again() {
    for kind in ["lib", "dylib"] {
        let folder = tempfile::tempdir().unwrap();
        let (root, source) = (folder.path(), folder.path().join("src/lib.rs"));
        let manifest = format!("package.name = 'a'\nlib.crate-type = ['{kind}']\n[workspace]");
        files::write(&root.join("Cargo.toml"), manifest).unwrap();
        let is_fresh_with = |text: &str| {
            files::write(&source, text).unwrap();
            let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30);
            fs::File::options().write(true).open(&source).unwrap().set_modified(long_ago).unwrap();
            build(cargo::command().args(["build", "--target-dir=target"]), root).unwrap().0[0].fresh
        };
        assert_eq!(["// 1", "// 1", "// 2", "// 2"].map(is_fresh_with), [false, true, false, true]);
    }
}
