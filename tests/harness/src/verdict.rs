//! How a check tells the `vramlings` command its verdict. The runner's `check.rs` is the other side.
//!
//! The command sends a new password on standard input. It is read before any of the learner's code
//! runs and is printed only around the verdict, so that code has nothing to print that counts.

use std::io::{self, Write};

use vramlings_engine::explain::give_sources;

use crate::Lesson;

/// The command keeps only the end of the output, and the verdict must fit in it.
const MAX_CHARACTERS: usize = 6000;

impl Lesson {
    /// The `main` of a program that the command builds.
    ///
    /// Its input has fields with a NUL between them: the password, how to confine the check, and
    /// then the name and the text of each source file that a failure may quote.
    #[doc(hidden)]
    pub fn give_verdict(&self, exercise: &str) -> ! {
        let input = io::read_to_string(io::stdin()).unwrap_or_default();
        let mut fields = input.split('\0').map(String::from);
        let (password, confinement) = (fields.next().unwrap_or_default(), fields.next());
        give_sources(std::iter::from_fn(|| fields.next().zip(fields.next())).collect());
        let confined = match confinement.as_deref() {
            Some("Off") => Ok(()),
            Some("IfPossible") => confine().or(Ok(())),
            _ => confine(),
        };

        let (word, mut message) = match confined.map(|()| self.attempt(exercise)) {
            Err(why) => ("unchecked", format!("The check could not be confined: {why}")),
            Ok(attempt) => match &attempt.verdict {
                Ok(()) => ("passed", String::new()),
                Err(failure) if failure.is_of_setup() => ("unchecked", failure.to_string()),
                Err(_) => ("failed", self.report(exercise, &attempt)),
            },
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

fn confine() -> Result<(), String> {
    #[cfg(all(target_os = "linux", target_pointer_width = "64", target_endian = "little"))]
    return crate::confine::this_process().map_err(|error| error.to_string());
    #[allow(unreachable_code)]
    Err("this system has no seccomp".into())
}
