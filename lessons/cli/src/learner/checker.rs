//! Builds the learner's files and runs their checks, as grading does.

use anyhow::{Result, bail};
use colored::Colorize;
use vramlings_runner::build::{Answer, Builder, Program, Purpose, REFUSED, Rejection};
use vramlings_runner::check::{self, Conditions, Outcome, Reply, SIM};
use vramlings_runner::course::{Course, Lesson};
use vramlings_runner::process::Limits;
use vramlings_runner::toolchain::Toolchain;
use vramlings_runner::{text, workdir};

const LIMITS: Limits = Limits::Own { seconds: 60 };

/// It keeps the toolchain from one save to the next.
#[derive(Default)]
pub struct Checker {
    toolchain: Option<Toolchain>,
}

pub struct Checked {
    pub passed: bool,
    /// False if the check was stopped, as on a machine that is busy.
    pub is_verdict: bool,
    pub text: String,
}

impl Checker {
    /// An error is a failure of the machine, and says nothing about the learner's code.
    pub fn check(&mut self, course: &Course, lesson: &Lesson, exercise: &str) -> Result<Checked> {
        let checked = self.with_program(course, lesson, exercise, Purpose::Study, |program| {
            // Only a check on `sim` can be confined, so a GPU's verdict comes after that one.
            let (reply, device) = (program.check(conditions(SIM))?, check::named_device());
            let is_last = device == SIM || reply.outcome != Outcome::Passed;
            if is_last { Ok(reply) } else { program.check(conditions(&device)) }
        })?;
        let Reply { outcome, printed, is_unchecked } = checked.unwrap_or_else(|why| Reply {
            outcome: Outcome::NotBuilt(why),
            printed: String::new(),
            is_unchecked: false,
        });
        let failed = format!("{} {} {}", "✗ failed".red().bold(), lesson.name, exercise.bold());
        let report = match &outcome {
            Outcome::Passed => format!("{} {} {exercise}", "✓ passed".green().bold(), lesson.name),
            Outcome::Failed(report) => report.clone(),
            Outcome::Stopped(why) if is_unchecked => {
                bail!("{exercise} could not be checked: {why}")
            }
            Outcome::Stopped(why) | Outcome::NotBuilt(why) => format!("{failed}\n\n  {why}"),
        };
        Ok(Checked {
            passed: outcome == Outcome::Passed,
            is_verdict: !matches!(outcome, Outcome::Stopped(_)),
            text: format!("{printed}\n\n{report}").trim_start().into(),
        })
    }

    /// The learner's bytes step by step, and the verdict.
    pub fn trace(&mut self, course: &Course, lesson: &Lesson, exercise: &str) -> Result<String> {
        let traced = self.with_program(course, lesson, exercise, Purpose::Trace, |program| {
            let finished =
                program.trace(exercise, &course.root, conditions(&check::named_device()))?;
            let ending = finished.overrun.map(|it| format!("\nThe code was stopped: it {it}."));
            Ok(finished.output + &ending.unwrap_or_default())
        })?;
        Ok(traced.unwrap_or_else(|why| why))
    }

    /// The inner error says why the file was not built.
    fn with_program<T>(
        &mut self,
        course: &Course,
        lesson: &Lesson,
        exercise: &str,
        purpose: Purpose,
        work: impl FnOnce(&Program) -> Result<T>,
    ) -> Result<Result<T, String>> {
        let toolchain = match self.toolchain.take() {
            Some(kept) if kept.is_current_for(lesson) => kept,
            _ => Toolchain::prepare(course, &[lesson], true)?,
        };
        let toolchain = &*self.toolchain.insert(toolchain);
        let text = match text::read(&lesson.exercise_file(exercise)) {
            Ok(text) => text,
            Err(error) => return Ok(Err(format!("{REFUSED}: {error:#}."))),
        };
        let sibling = &|name: &str| text::read(&lesson.exercise_file(name)).ok();
        // The compiler keeps its work there, which halves the time of the next build.
        let folder = toolchain.target.join("exercises").join(&lesson.name).join(exercise);
        let _turn = workdir::lock(&folder)?;
        let builder = Builder { toolchain, limits: LIMITS, purpose, has_colour: wants_colour() };
        match builder.build(Answer { lesson, exercise, text: &text, sibling }, &folder)? {
            Ok(program) => work(&program).map(Ok),
            Err(Rejection::Stopped(why)) => bail!("{exercise} could not be checked: {why}"),
            Err(rejection) => Ok(Err(rejection.message().into())),
        }
    }
}

fn conditions(device: &str) -> Conditions<'_> {
    Conditions { limits: LIMITS, device, seed: None, has_colour: wants_colour() }
}

fn wants_colour() -> bool {
    colored::control::SHOULD_COLORIZE.should_colorize()
}
