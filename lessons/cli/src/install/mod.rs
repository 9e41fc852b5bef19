//! Getting the course to where there is no checkout: `init`, `update`, `renumber` and `package`.

mod bundle;
mod collisions;
mod contents;
pub mod pack;
mod package;
mod record;
mod renumber;
mod settings;
mod update;

use std::path::PathBuf;

use anyhow::Result;

use crate::course::Course;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a course in a new or empty folder
    Init {
        /// Where the course goes
        dir: PathBuf,
    },
    /// Bring this command's course into one that `init` made, keeping every file you have edited
    Update,
    /// Give a lesson of your own another number
    Renumber {
        /// Its number now, such as 16
        from: String,
        /// Its new number [default: the next from 50 up, which the course never uses]
        to: Option<String>,
    },
    /// Build the crates' packages, the command's with the course in it
    Package {
        /// Where the packages go
        dir: PathBuf,
    },
}

pub fn run(command: Command) -> Result<bool> {
    match command {
        Command::Init { dir } => update::init(&dir)?,
        Command::Update => update::update(&Course::find()?.root)?,
        Command::Renumber { from, to } => {
            renumber::run(&Course::find()?.root, &from, to.as_deref())?
        }
        Command::Package { dir } => package::run(&Course::find()?, &dir)?,
    }
    Ok(true)
}
