//! Which line of the user's program the engine is working for.
//!
//! Ops are built from other ops. The outermost one is the one the user wrote, so it is the one that
//! errors and graph nodes remember.

use std::cell::Cell;
use std::fmt;
use std::panic::Location;

thread_local! {
    static CURRENT: Cell<Option<Call>> = const { Cell::new(None) };
    static STARTED: Cell<u64> = const { Cell::new(0) };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Call {
    pub line: Line,
    pub op: &'static str,
    pub pass: Pass,
}

/// A whole word, because every op copies several calls, and a padded one is slow to copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(usize)]
pub(crate) enum Pass {
    Forward,
    /// The op has long returned, and it is its node that is running.
    Backward,
}

/// A place in a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Line(pub &'static Location<'static>);

/// Puts the previous call back when it is dropped.
#[must_use]
pub(crate) struct CallGuard(Option<Call>);

impl Call {
    #[track_caller]
    pub fn at_caller(op: &'static str) -> Call {
        Call { op, line: Line(Location::caller()), pass: Pass::Forward }
    }

    /// Starts `op`, unless it is only a part of an op that has already started.
    #[track_caller]
    pub fn enter(op: &'static str) -> CallGuard {
        STARTED.set(STARTED.get() + u64::from(CURRENT.get().is_none()));
        let call = CURRENT.get().unwrap_or(Call::at_caller(op));
        call.resume()
    }

    /// Works for this call again, as backward does for the op that made a node.
    pub fn resume(self) -> CallGuard {
        CallGuard(CURRENT.replace(Some(self)))
    }

    /// For running the user's own closure, whose ops have lines of their own.
    pub fn suspend() -> CallGuard {
        CallGuard(CURRENT.take())
    }

    /// How many ops the user has started, which tells the running one from an earlier one.
    pub fn started() -> u64 {
        STARTED.get()
    }

    pub fn is_backward(&self) -> bool {
        self.pass == Pass::Backward
    }

    pub fn running() -> Option<Call> {
        CURRENT.get()
    }

    #[track_caller]
    pub fn current() -> Call {
        CURRENT.get().unwrap_or(Call::at_caller("engine"))
    }
}

impl Drop for CallGuard {
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

impl Line {
    pub fn is_in_standard_library(self) -> bool {
        let file = self.0.file();
        file.starts_with("/rustc/") || file.contains("rustlib")
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A file that is included by `#[path]` has detours in its name, such as `src/../..`.
        let mut parts: Vec<&str> = Vec::new();
        for part in self.0.file().split(['/', '\\']) {
            match parts.last() {
                Some(&last) if part == ".." && last != ".." => drop(parts.pop()),
                _ => parts.push(part),
            }
        }
        write!(f, "{}:{}", parts.join("/"), self.0.line())
    }
}
