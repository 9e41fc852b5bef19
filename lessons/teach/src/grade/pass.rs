//! Building and checking a student's file, within the limits of one pass.

use std::path::Path;

use anyhow::Result;
use vramlings_runner::build::{self, Builder, Program, Purpose, Rejection};
use vramlings_runner::check::{Conditions, Outcome, SIM};
use vramlings_runner::process::Limits;
use vramlings_runner::toolchain::Toolchain;
use vramlings_runner::workdir::Workdir;

use super::assignment::Assignment;
use super::work::Answer;

#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub toolchain: &'a Toolchain,
    pub scratch: &'a Path,
    pub build_limits: Limits,
    pub check_limits: Limits,
}

pub struct Built<'a> {
    program: Program<'a>,
    limits: Limits,
    _folder: Workdir,
}

impl<'a> Pass<'a> {
    /// `exercise` is an index into the assignment's.
    pub fn build(
        self,
        assignment: &Assignment,
        exercise: usize,
        file: &Answer,
    ) -> Result<Result<Built<'a>, Rejection>> {
        let (exercise, folder) = (&assignment.exercises[exercise], Workdir::new(self.scratch)?);
        let answer = build::Answer {
            lesson: &assignment.lessons[exercise.lesson],
            exercise: &exercise.name.exercise,
            text: &file.text,
            sibling: &|name| file.siblings.get(name).cloned(),
        };
        let (toolchain, limits) = (self.toolchain, self.build_limits);
        let builder = Builder { toolchain, limits, purpose: Purpose::Verdict, has_colour: false };
        let program = builder.build(answer, folder.path())?;
        Ok(program.map(|program| Built { program, limits: self.check_limits, _folder: folder }))
    }
}

impl Built<'_> {
    /// Always on `sim`, so that a score does not depend on the machine's GPU or settings.
    pub fn check(&self, seed: u64) -> Outcome {
        let conditions =
            Conditions { limits: self.limits, device: SIM, seed: Some(seed), has_colour: false };
        match self.program.check(conditions).map(|reply| reply.outcome) {
            Ok(Outcome::Failed(report)) => Outcome::Failed(without_heading(&report)),
            Ok(outcome) => outcome,
            Err(error) => {
                Outcome::Stopped(format!("The program did not start: {}", error.root_cause()))
            }
        }
    }
}

/// A check's report is a heading, and then indented text.
fn without_heading(report: &str) -> String {
    let lines = report.lines().skip(1).map(|line| line.strip_prefix("  ").unwrap_or(line));
    lines.collect::<Vec<_>>().join("\n").trim().into()
}
