//! Telling this machine's failures from a student's.
//!
//! No message can tell them apart, since a student's code can print anything. So before a file is
//! blamed for a build or a check that gave no verdict, the lesson's own starters must get through
//! the same step, while nothing else runs. If they do not, grading ends.

use anyhow::{Result, anyhow, bail, ensure};
use vramlings_runner::process::Limits;
use vramlings_runner::starters::Starters;
use vramlings_runner::text;
use vramlings_runner::verdict::Verdict;

use super::program::{Program, Recipe};

/// With less, a right answer's program may not fit where the starters' does.
const MIN_FREE_MIB: u64 = 64;
const NO_GRADES: &str = "This machine or the course is at fault, so no grades are written.";

/// A quick test before any student's file is built.
pub fn ensure_the_compiler_works(recipe: &Recipe, limits: Limits) -> Result<()> {
    ensure_room(recipe)?;
    build(recipe, &[], limits).map(drop)
}

/// All of the lesson's starters in one program, which asks more than any one honest file does.
pub fn build_starters(recipe: &Recipe, limits: Limits) -> Result<Program> {
    ensure_room(recipe)?;
    let lesson = recipe.lesson;
    let mut recorded = Starters::read(lesson).map(|it| it.exercises).unwrap_or_default();
    let mut starters = Vec::new();
    for name in lesson.manifest.exercises.iter().map(|exercise| &exercise.name) {
        let in_the_course = || text::read(&lesson.folder.join(format!("src/exercises/{name}.rs")));
        starters.push((name, recorded.remove(name).map_or_else(in_the_course, Ok)?));
    }
    let starters: Vec<_> = starters.iter().map(|(name, text)| (name.as_str(), &**text)).collect();
    build(recipe, &starters, limits)
}

pub fn ensure_a_verdict(
    starters: &Program,
    exercise: &str,
    seed: u64,
    limits: Limits,
) -> Result<()> {
    if let Verdict::Stopped(why) = starters.check(exercise, seed, limits)? {
        bail!("the check of {exercise} gives no verdict, even on its starter:\n{why}\n{NO_GRADES}");
    }
    Ok(())
}

fn build(recipe: &Recipe, files: &[(&str, &str)], limits: Limits) -> Result<Program> {
    recipe.build(files, &[], limits)?.map_err(|rejection| {
        let (name, why) = (&recipe.lesson.name, rejection.reason());
        anyhow!("{name} does not build, even with no submitted file:\n{why}\n{NO_GRADES}")
    })
}

fn ensure_room(recipe: &Recipe) -> Result<()> {
    // Not every file system can tell.
    let free_mib = fs4::available_space(recipe.scratch).unwrap_or(u64::MAX) >> 20;
    ensure!(
        free_mib >= MIN_FREE_MIB,
        "the disk of {} is full: it has {free_mib} MiB free, and grading needs {MIN_FREE_MIB}",
        recipe.scratch.display()
    );
    Ok(())
}
