//! Making a course in a new folder.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::record::Record;
use crate::{bundle, update};

#[derive(clap::Args)]
pub struct Options {
    /// Where the course goes
    dir: PathBuf,
}

pub fn run(Options { dir: folder }: &Options) -> Result<bool> {
    let is_free =
        !folder.exists() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    ensure!(
        is_free,
        "{} is not an empty folder; to renew a course, run `vramlings update` in it",
        folder.display()
    );
    update::apply(folder, &bundle::load(folder)?, &Record::new())?;
    println!("The course is in {}. Go there, and run `vramlings`.", folder.display());
    Ok(true)
}
