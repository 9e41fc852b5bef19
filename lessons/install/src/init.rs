//! Making a course in a new folder.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use vramlings_runner::files;

use crate::bundle::{self, Bundle};
use crate::record::Record;
use crate::update;

/// Written first and removed last, so that a second run knows the folder for its own.
const UNFINISHED: &str = ".vramlings-unfinished";

#[derive(clap::Args)]
pub struct Options {
    /// Where the course goes
    dir: PathBuf,
}

pub fn run(Options { dir: folder }: &Options) -> Result<bool> {
    init(folder, &bundle::load(folder)?)?;
    println!("The course is in {}. Go there, and run `vramlings`.", folder.display());
    Ok(true)
}

fn init(folder: &Path, bundle: &Bundle) -> Result<()> {
    let mark = folder.join(UNFINISHED);
    let is_free =
        !folder.exists() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    ensure!(
        is_free || mark.exists(),
        "{} is not an empty folder; to renew a course, run `vramlings update` in it",
        folder.display()
    );
    files::write(&mark, "`vramlings init` was cut off here. Run it again.\n")?;
    // With nothing on record, a file that is there already is either the course's or is kept.
    update::apply(folder, bundle, &Record::new())?.tell_of_the_users_files();
    fs::remove_file(&mark).with_context(|| format!("cannot remove {}", mark.display()))
}

#[test]
fn an_init_that_was_cut_off_is_finished_and_replaces_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let root = &folder.path().join("course");
    let (ours, mine) = ("[workspace]\nmembers = [\"a\"]\n", "[workspace]\nmembers = []\n");
    let course = |names: &[&str]| -> Bundle {
        let file = || bundle::File { bytes: ours.into(), is_executable: false };
        names.iter().map(|name| (name.to_string(), file())).collect()
    };
    // No file can be written inside `a`, so this stops half way.
    init(root, &course(&["Cargo.lock", "Cargo.toml", "a", "a/b", "c", "d"])).unwrap_err();
    assert!(root.join("a").exists() && !root.join("c").exists());
    let edited = ["Cargo.lock", "Cargo.toml", "d"];
    edited.iter().for_each(|name| fs::write(root.join(name), mine).unwrap());

    let whole = course(&["Cargo.lock", "Cargo.toml", "a", "c", "d"]);
    init(root, &whole).unwrap();
    let text = |name: &str| fs::read_to_string(root.join(name)).unwrap();
    assert_eq!(
        (["a", "c"].map(text), edited.map(text)),
        ([ours; 2].map(String::from), [mine; 3].map(String::from))
    );
    assert_eq!(Record::read(root).unwrap().files.len(), whole.len());
    assert!(init(root, &whole).unwrap_err().to_string().contains("not an empty folder"));
}
