//! Builds a lesson where it is, and runs its checks.
//!
//! As in grading, a file is screened first, and what is built is the program and not its tests.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use colored::Colorize;
use vramlings_runner::course::Lesson;
use vramlings_runner::process::Limits;
use vramlings_runner::verdict::{self, Reply, Verdict};
use vramlings_runner::{cargo, files, freshness, screen, text};

const LIMITS: Limits = Limits::Clock { seconds: 60 };

pub struct Outcome {
    pub passed: bool,
    /// False if the lesson did not compile, or the check was stopped, as on a machine that is busy.
    pub is_verdict: bool,
    pub text: String,
}

/// An error is a failure of the machine, and says nothing about the learner's code.
pub fn check(root: &Path, lesson: &Lesson, exercises: &[&str]) -> Result<Vec<Outcome>> {
    let refusals: Vec<_> = exercises.iter().map(|name| refusal(root, lesson, name)).collect();
    // The compiler explains a mistake of syntax better.
    let needs_build = |refusal: &Option<String>| {
        refusal.as_ref().is_none_or(|why| why.contains(screen::DOES_NOT_COMPILE))
    };
    let built = refusals.iter().any(needs_build).then(|| build(root, lesson, false)).transpose()?;

    let (failed, lesson) = ("✗ failed".red().bold(), &lesson.name);
    let check = |(exercise, refusal): (&&str, &Option<String>)| {
        let Reply { verdict, printed, is_unchecked } = match &built {
            Some(Err(errors)) if needs_build(refusal) => {
                let text = format!("{failed} {lesson} does not compile\n\n{errors}");
                return Ok(Outcome { passed: false, is_verdict: false, text });
            }
            Some(Ok(program)) if refusal.is_none() => {
                verdict::ask(in_course(verdict::command(program, exercise, LIMITS), root), LIMITS)?
            }
            _ => {
                let why = refusal.as_deref().unwrap_or_default();
                let why = format!("{why}\n  Grading would give it no points, so it was not run.");
                Reply {
                    verdict: Verdict::Stopped(why),
                    printed: String::new(),
                    is_unchecked: false,
                }
            }
        };
        let report = match &verdict {
            Verdict::Passed => format!("{} {lesson} {exercise}", "✓ passed".green().bold()),
            Verdict::Failed(report) => report.clone(),
            Verdict::Stopped(why) if is_unchecked => {
                bail!("{exercise} could not be checked: {why}")
            }
            Verdict::Stopped(why) => format!("{failed} {lesson} {}\n\n  {why}", exercise.bold()),
        };
        let text = format!("{printed}\n\n{report}").trim_start().into();
        let is_verdict = refusal.is_some() || !matches!(verdict, Verdict::Stopped(_));
        Ok(Outcome { passed: verdict == Verdict::Passed, is_verdict, text })
    };
    exercises.iter().zip(&refusals).map(check).collect()
}

/// Why grading would not build the exercise's file. The compiler will tell of one that is missing.
fn refusal(root: &Path, lesson: &Lesson, exercise: &str) -> Option<String> {
    let path = |name: &str| lesson.folder.join(format!("src/exercises/{name}.rs"));
    let why = match text::read(&path(exercise)) {
        Err(error) if path(exercise).is_file() => format!("is refused: {}", error.root_cause()),
        _ => screen::siblings(exercise, lesson, |name| text::read(&path(name)).ok()).err()?,
    };
    Some(format!("{} {why}.", files::relative(&path(exercise), root)))
}

/// The learner's bytes step by step, and the verdict.
pub fn trace(root: &Path, lesson: &Lesson, exercise: &str) -> Result<String> {
    let mut command = match build(root, lesson, true)? {
        Ok(program) => in_course(LIMITS.command(program.as_os_str()), root),
        Err(errors) => return Ok(errors),
    };
    command.arg(exercise);
    let finished = LIMITS.run(command, "")?;
    let ending = finished.overrun.map(|overrun| format!("\nThe code was stopped: it {overrun}."));
    Ok(finished.output + &ending.unwrap_or_default())
}

fn wants_colour() -> bool {
    colored::control::SHOULD_COLORIZE.should_colorize()
}

fn in_course(mut command: Command, root: &Path) -> Command {
    command.current_dir(root).envs(wants_colour().then_some(("CLICOLOR_FORCE", "1")));
    command
}

/// The program that cargo built, or what the compiler said. One that `traces` takes longer to link.
fn build(root: &Path, lesson: &Lesson, traces: bool) -> Result<Result<PathBuf, String>> {
    let format = if wants_colour() { "json-diagnostic-rendered-ansi" } else { "json" };
    let build = freshness::build(
        cargo::command()
            .args(["build", "--package", &lesson.name, "--quiet", "--message-format", format])
            .env(freshness::LESSON_SOURCES, freshness::digest(&lesson.folder.join("src"))?)
            .envs((!traces).then_some((verdict::NO_SCENARIO, "1")))
            .current_dir(root),
    )?;
    if let Some(errors) = build.mistakes()? {
        return Ok(Err(errors));
    }
    let program = build.executables().find(|(name, _)| *name == lesson.name);
    Ok(Ok(program.with_context(|| format!("{} has no program", lesson.name))?.1))
}
