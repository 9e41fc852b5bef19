//! Asking a check for its verdict. The harness's `verdict.rs` is the other side.
//!
//! The check reads a new password from its standard input before any of the learner's code runs,
//! and prints its verdict between two copies of it. So nothing that code prints is a verdict.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::process::Limits;

/// With this variable, the harness's `lesson!` builds a program that can only give verdicts.
pub const NO_SCENARIO: &str = "VRAMLINGS_NO_SCENARIO";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    Passed,
    /// With the check's report.
    Failed(String),
    /// It broke a limit, crashed or could not start, for which the machine may be to blame.
    Stopped(String),
}

pub struct Reply {
    pub verdict: Verdict,
    /// What the learner's code printed.
    pub printed: String,
    /// Whether a setting, the device or the system kept the check from judging the code.
    pub is_unchecked: bool,
}

/// The command that has a lesson's program give its verdict on one exercise.
pub fn command(program: &Path, exercise: &str, limits: Limits) -> Command {
    let mut command = limits.command(program.as_os_str());
    command.arg(exercise).env("VRAMLINGS_VERDICT", "1");
    command
}

/// Runs a command that [`Limits::command`] made.
pub fn ask(command: Command, limits: Limits) -> Result<Reply> {
    // The standard library keys this hasher with the system's randomness.
    let password = format!("<{:x}>", RandomState::new().hash_one(()));
    let finished = limits.run(command, &password)?;
    let said = parse(&finished.output, &password);
    let is_unchecked = finished.was_killed || matches!(said, Some(Verdict::Stopped(_)));
    let verdict = match (finished.overrun, said) {
        (Some(overrun), _) => Verdict::Stopped(format!("The code was stopped: it {overrun}.")),
        (None, Some(verdict)) if finished.succeeded => verdict,
        (None, _) if finished.was_killed => Verdict::Stopped(
            "The program was killed, as when the machine runs out of memory.".into(),
        ),
        (None, _) => Verdict::Stopped("The program ended before its check did.".into()),
    };
    let before = finished.output.split(&password).next().unwrap_or_default().trim_start();
    let printed = before.strip_prefix("running 1 test\n").unwrap_or(before).trim().into();
    Ok(Reply { verdict, printed, is_unchecked })
}

fn parse(output: &str, password: &str) -> Option<Verdict> {
    let (verdict, _) = output.split_once(password)?.1.split_once(password)?;
    match verdict.split_once('\n')? {
        ("passed", _) => Some(Verdict::Passed),
        ("failed", report) => Some(Verdict::Failed(report.trim().into())),
        ("unchecked", reason) => Some(Verdict::Stopped(reason.trim().into())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_verdict_with_the_password_counts() {
        assert_eq!(parse("noise\n<1>passed\n<1>\n", "<1>"), Some(Verdict::Passed));
        for forged in ["", "✓ passed lesson01 gallery", "<2>passed\n<2>", "<1>passed\n"] {
            assert_eq!(parse(forged, "<1>"), None, "{forged}");
        }
        let failed = parse("passed\n<1>failed\nToo much.\npassed\n<1>", "<1>");
        assert_eq!(failed, Some(Verdict::Failed("Too much.\npassed".into())));
    }
}
