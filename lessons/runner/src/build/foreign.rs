//! Refusing an answer that is built from more than its own text.
//!
//! Landlock keeps the compiler from other files. This does the same where there is no Landlock, and
//! tells a learner's `check` what grading would not build.

use std::path::Path;

use super::diagnostics::Diagnostics;
use super::layout::Layout;
use super::{DOES_NOT_COMPILE, REFUSED, Rejection};

fn refusal(why: &str) -> Option<Rejection> {
    Some(Rejection::OfTheAnswer(format!("{REFUSED}: {why}.")))
}

pub(super) fn another_file() -> Option<Rejection> {
    refusal("it brings in another file, as with `include!` or `#[path]`")
}

/// The lint `unsafe_code` misses this one way to write assembly.
pub(super) fn assembly(layout: &Layout) -> Option<Rejection> {
    refusal("`naked_asm` is unsafe code").filter(|_| layout.spells("naked_asm"))
}

/// `list` is the compiler's list of dependencies: make's rules for the outputs, then a line for each
/// file and each variable. The message names none of them, as a name can be made from a file's text.
pub(super) fn in_list(list: &str, folder: &Path) -> Option<Rejection> {
    let own = folder.join("lessons").canonicalize();
    let is_own = |path: &str| {
        let path = folder.join(path.replace("\\ ", " ")).canonicalize();
        path.is_ok_and(|path| own.as_ref().is_ok_and(|own| path.starts_with(own)))
    };
    for line in list.lines().filter(|line| !line.is_empty() && !line.starts_with("answer")) {
        match line.strip_prefix("# env-dep:") {
            Some(variable) if variable.contains('=') && !variable.starts_with("CLIPPY_") => {
                return refusal("it reads the compiler's environment, as with `env!`");
            }
            None if !line.strip_suffix(':').is_some_and(is_own) => {
                return another_file();
            }
            _ => {}
        }
    }
    None
}

/// After some errors the compiler writes no list, and yet may quote a file that it has read.
pub(super) fn unlisted(layout: &Layout, said: &Diagnostics) -> Option<Rejection> {
    if !layout.spells("include") && !layout.spells("path") {
        return None;
    }
    Some(match said.first_line_in_answer() {
        Some(line) => Rejection::OfTheAnswer(format!(
            "{DOES_NOT_COMPILE}\n\nLine {line} has a mistake of syntax, or brings in another file, \
             which is refused. `cargo vramlings check` shows the compiler's words."
        )),
        None => Rejection::Stopped("The compiler ended before it had read the file.".into()),
    })
}
