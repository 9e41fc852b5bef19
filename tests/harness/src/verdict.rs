//! How a check tells the `vramlings` command its verdict.
//!
//! The command sends a new password on standard input. It is read before any of the learner's code
//! runs and is printed only around the verdict, so that code has nothing to print that counts.

use std::io::{self, Write};

use crate::Lesson;

/// The command keeps only the end of the output, and the verdict must fit in it.
const MAX_CHARACTERS: usize = 6000;

/// Whether it is the command that runs this program, and not a person.
pub(crate) fn is_wanted() -> bool {
    std::env::var_os("VRAMLINGS_VERDICT").is_some()
}

impl Lesson {
    /// The `main` of a program that the grader builds. Its argument is the exercise to check.
    #[doc(hidden)]
    pub fn answer_the_grader(&self) -> ! {
        self.give_verdict(&std::env::args().nth(1).unwrap_or_default())
    }

    pub(crate) fn give_verdict(&self, exercise: &str) -> ! {
        let password = io::read_to_string(io::stdin()).unwrap_or_default();
        let attempt = self.attempt(exercise);
        let (word, mut message) = match &attempt.verdict {
            Ok(()) => ("passed", String::new()),
            Err(failure) if failure.is_of_setup() => ("unchecked", failure.to_string()),
            Err(_) => ("failed", self.report(exercise, &attempt)),
        };
        if let Some((end, _)) = message.char_indices().nth(MAX_CHARACTERS) {
            message.replace_range(end.., "…");
        }
        // The locks are held to the end, so that no other thread prints into the verdict.
        let (mut out, _errors) = (io::stdout().lock(), io::stderr().lock());
        let written = writeln!(out, "\n{password}{word}\n{message}{password}");
        std::process::exit(i32::from(written.is_err()))
    }
}
