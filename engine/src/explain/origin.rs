//! Where in the program something was made.

use std::fmt;
use std::panic::Location;

use crate::call::Call;

/// The op that made something, and the line that called it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Origin(pub(super) Call);

impl Origin {
    /// Such as `"matmul"`.
    pub fn op(&self) -> &'static str {
        self.0.op
    }

    /// The place in the program.
    pub fn location(&self) -> &'static Location<'static> {
        self.0.line.0
    }

    /// The line, with the file's path from its crate's `src`, such as `exercises/meter.rs:21`.
    pub fn place(&self) -> String {
        self.place_of(self.location().line())
    }

    /// The same for another line of that file.
    pub(super) fn place_of(&self, line: u32) -> String {
        let file = format!("/{}", self.location().file().replace('\\', "/"));
        let short = file.rsplit("/src/").next().unwrap_or_default().trim_start_matches('/');
        format!("{}:{line}", printable(short))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let phase = if self.0.is_backward() { "the backward of " } else { "" };
        write!(f, "{phase}`{}` at {}", printable(self.op()), self.place())
    }
}

/// Escapes control characters, so that a name cannot move a terminal's cursor or start a new line.
pub(super) fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}
