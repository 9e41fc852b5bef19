//! The commands for working through the course.

mod checker;
mod doctor;
mod help;
mod progress;
mod study;
mod terminal;
mod watch;

use anyhow::Result;

use crate::course::Course;
pub use progress::renumber;
use study::Study;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check the current exercise on every save (the default)
    Watch(Which),
    /// Show the lessons and exercises, and which are done
    List,
    /// Check an exercise, or all of a lesson's
    Check {
        #[command(flatten)]
        which: Which,
        /// Check every exercise of the course
        #[arg(long, conflicts_with = "name")]
        all: bool,
    },
    /// Show one more hint
    Hint(Which),
    /// Show how the reference differs from your file
    Solution(Which),
    /// Put an exercise's starter back, and keep your file as a backup
    Reset {
        /// Such as `gallery` or `01/gallery`
        name: String,
    },
    /// Report on the tools and the GPU, and test the kernels if there is one
    Doctor,
}

#[derive(Default, clap::Args)]
pub struct Which {
    /// Such as `gallery`, `01/gallery` or the lesson `01` [default: the current exercise]
    name: Option<String>,
}

impl Default for Command {
    fn default() -> Command {
        Command::Watch(Which::default())
    }
}

pub fn run(command: Command) -> Result<bool> {
    let open = || Study::open(Course::find()?);
    match command {
        Command::Doctor => return Ok(doctor::run()),
        Command::Watch(Which { name }) => watch::run(open()?, name.as_deref())?,
        Command::List => {
            let mut study = open()?;
            study.catch_up()?;
            crate::print(&study.list());
        }
        Command::Check { which: Which { name }, all } => {
            return check(&mut open()?, name.as_deref(), all);
        }
        Command::Hint(Which { name }) => {
            let mut study = open()?;
            let task = study.pick(name.as_deref())?;
            crate::print(&help::next_hint(&mut study, task)?);
        }
        Command::Solution(Which { name }) => {
            let mut study = open()?;
            let task = study.pick(name.as_deref())?;
            crate::print(&help::solution(&study, task)?);
        }
        Command::Reset { name } => {
            let study = open()?;
            crate::print(&help::reset(&study, study.find_one(&name)?)?);
        }
    }
    Ok(true)
}

fn check(study: &mut Study, name: Option<&str>, all: bool) -> Result<bool> {
    let tasks = match name {
        _ if all => study.tasks(),
        Some(name) => study.find(name)?,
        None => vec![study.pick(None)?],
    };
    let mut passed = 0;
    for tasks in tasks.chunk_by(|a, b| a.lesson == b.lesson) {
        let mut outcomes = study.check(tasks)?;
        passed += outcomes.iter().filter(|outcome| outcome.passed).count();
        // A lesson that does not compile says the same of each of its exercises.
        outcomes.dedup_by(|a, b| a.text == b.text);
        outcomes.iter().for_each(|outcome| crate::print(&format!("{}\n\n", outcome.text)));
    }
    crate::print(&format!("{passed} of {} passed\n{}\n", tasks.len(), study.progress_bar()));
    Ok(passed == tasks.len())
}
