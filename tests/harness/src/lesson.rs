//! Running an exercise's check, on several seeded shapes.

use std::env;
use std::process::ExitCode;

use colored::Colorize;
use vramlings_trace::command::Scenario;

use crate::rounds::{self, Attempt, Round};
use crate::{BuiltFrom, Failure, Lab, Program, Verdict};

/// Checks one exercise on the shapes that the lab draws.
pub type Check = fn(&Lab) -> Verdict;

/// A scenario and its exercises. [`lesson!`](crate::lesson) makes one.
pub struct Lesson {
    pub(crate) scenario: Scenario,
    pub(crate) exercises: &'static [(&'static str, Check)],
    built_from: &'static [BuiltFrom],
}

impl Lesson {
    /// `number` is that of the crate and the chapter, such as `"03"`.
    pub const fn new(
        number: &'static str,
        programs: &'static [Program],
        exercises: &'static [(&'static str, Check)],
    ) -> Lesson {
        Lesson { scenario: Scenario { number, programs }, exercises, built_from: &[] }
    }

    #[doc(hidden)]
    pub const fn built_from(self, built_from: &'static [BuiltFrom]) -> Lesson {
        Lesson { built_from, ..self }
    }

    #[doc(hidden)]
    pub const fn without_scenario(&self) -> Lesson {
        Lesson::new(self.scenario.number, &[], self.exercises).built_from(self.built_from)
    }

    /// The body of an exercise's test. It does not panic, so no backtrace buries the message.
    pub fn test(&self, exercise: &str) -> ExitCode {
        // nextest reads a test through a pipe, and itself removes colour where none is wanted.
        if env::var_os("NEXTEST").is_some()
            && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        {
            colored::control::set_override(true);
        }
        let attempt = self.attempt(exercise);
        println!("\n{}", self.report(exercise, &attempt));
        if attempt.verdict.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }

    pub(crate) fn attempt(&self, exercise: &str) -> Attempt {
        let refuse = |reason: String| Attempt {
            lab: Lab::new(Round::default(), Vec::new()),
            verdict: Err(Failure::of_setup(reason)),
        };
        let Some((_, check)) = self.exercises.iter().find(|(name, _)| *name == exercise) else {
            return refuse(format!("There is no exercise {exercise:?}."));
        };
        let is_current = self.built_from.iter().try_for_each(BuiltFrom::ensure_current);
        is_current
            .and_then(|()| seed_from_env())
            .map_or_else(refuse, |seed| rounds::attempt(*check, seed))
    }

    pub(crate) fn report(&self, exercise: &str, Attempt { lab, verdict }: &Attempt) -> String {
        let number = self.scenario.number;
        let Err(failure) = verdict else {
            return format!("{} lesson{number} {exercise}\n", "✓ passed".green().bold());
        };
        let failure =
            if lab.names_holders.get() { failure.clone() } else { failure.clone().held_by(None) };
        let mut text = format!(
            "{} lesson{number} {}\n\n{failure}\n",
            "✗ failed".red().bold(),
            exercise.bold()
        );
        if failure.is_of_setup() {
            return text;
        }
        let pointers = [
            ("shapes", if failure.is_of_hidden_shapes() { String::new() } else { lab.shapes() }),
            ("edit", format!("lessons/lesson{number}/src/exercises/{exercise}.rs")),
            ("read", format!("book/src/lessons/{number}.md")),
            ("trace", format!("cargo run -p lesson{number} -- {exercise}")),
            ("hint", format!("cargo vramlings hint {number}/{exercise}")),
        ];
        for (label, pointer) in pointers.iter().filter(|(_, pointer)| !pointer.is_empty()) {
            text += &format!("  {}{pointer}\n", format!("{label:<12}").dimmed());
        }
        text
    }
}

impl AsRef<Scenario> for Lesson {
    fn as_ref(&self) -> &Scenario {
        &self.scenario
    }
}

fn seed_from_env() -> Result<u64, String> {
    let value = env::var_os("VRAMLINGS_SEED").unwrap_or_default();
    match value.to_string_lossy().trim() {
        "" => Ok(0),
        text => text.parse().map_err(|_| {
            format!("VRAMLINGS_SEED is {value:?}, but must be a whole number from 0 to 2^64 - 1.")
        }),
    }
}
