//! Telling this machine's failures from a student's.
//!
//! No message can tell them apart, since a student's code can print anything. So before a file is
//! blamed for a build or a check that gave no verdict, the exercise's starter must get through the
//! same step, while nothing else runs. If it does not, grading ends.

use anyhow::{Result, anyhow, bail, ensure};
use vramlings_runner::check::Outcome;
use vramlings_runner::text;

use super::assignment::Assignment;
use super::pass::{Built, Pass};
use super::work::Answer;

/// With less, a right answer's program may not fit where the starter's does.
const MIN_FREE_MIB: u64 = 64;
const NO_GRADES: &str = "This machine or the course is at fault, so no grades are written.";

pub struct Control<'a> {
    assignment: &'a Assignment,
    pass: Pass<'a>,
    /// The starter that was built last, after its exercise's index.
    built: Option<(usize, Built<'a>)>,
}

impl<'a> Control<'a> {
    pub fn new(assignment: &'a Assignment, pass: Pass<'a>) -> Control<'a> {
        Control { assignment, pass, built: None }
    }

    pub fn ensure_a_build(&mut self, exercise: usize) -> Result<()> {
        self.built = Some((exercise, self.build_starter(exercise)?));
        Ok(())
    }

    pub fn ensure_a_verdict(&mut self, exercise: usize, seed: u64) -> Result<()> {
        let built = match self.built.take() {
            Some((last, built)) if last == exercise => built,
            _ => self.build_starter(exercise)?,
        };
        if let Outcome::Stopped(why) = self.built.insert((exercise, built)).1.check(seed) {
            let name = &self.assignment.exercises[exercise].name;
            bail!("the check of {name} gives no verdict, even on its starter:\n{why}\n{NO_GRADES}");
        }
        Ok(())
    }

    fn build_starter(&self, exercise: usize) -> Result<Built<'a>> {
        // Not every file system can tell.
        let free_mib = fs4::available_space(self.pass.scratch).unwrap_or(u64::MAX) >> 20;
        ensure!(
            free_mib >= MIN_FREE_MIB,
            "the disk of {} is full: it has {free_mib} MiB free, and grading needs {MIN_FREE_MIB}",
            self.pass.scratch.display()
        );
        let about = &self.assignment.exercises[exercise];
        let (name, lesson) = (&about.name, &self.assignment.lessons[about.lesson]);
        let starter = |other: &str| {
            let recorded = self.assignment.starters.get(&name.beside(other)).cloned();
            recorded.map_or_else(|| text::read(&lesson.exercise_file(other)), Ok)
        };
        let answer = Answer::new(String::new(), starter(&name.exercise)?, name, lesson, |it| {
            starter(it).ok()
        });
        self.pass.build(self.assignment, exercise, &answer)?.map_err(|rejection| {
            let why = rejection.message();
            anyhow!("{name} does not build, even from its starter:\n{why}\n{NO_GRADES}")
        })
    }
}
