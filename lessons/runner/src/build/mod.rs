//! Builds one answer against its check. `check`, `verify` and `grade` all do so here.
//!
//! The sources are written into a folder of their own, so that no date of a file counts and no
//! other exercise's mistakes do. The compiler is then run directly, on the libraries of the
//! [`Toolchain`], and asked which files it has read and whose the errors are.

mod diagnostics;
mod foreign;
mod layout;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use self::diagnostics::Diagnostics;
use self::layout::Layout;
use crate::check::Outcome;
use crate::confine::Access;
use crate::course::Lesson;
use crate::files;
use crate::libraries::Sources;
use crate::process::{Finished, Limits};
use crate::toolchain::Toolchain;

pub const DOES_NOT_COMPILE: &str = "The file does not compile.";
pub const REFUSED: &str = "The file is refused";

/// Where the compiler lists the files that it has read.
const DEPENDENCIES: &str = "answer.d";

#[derive(Clone, Copy)]
pub struct Answer<'a> {
    pub lesson: &'a Lesson,
    pub exercise: &'a str,
    pub text: &'a str,
    /// The text of another exercise of the lesson. It is asked for only if the answer uses it.
    pub sibling: &'a dyn Fn(&str) -> Option<String>,
}

#[derive(Clone, Copy)]
pub struct Builder<'a> {
    pub toolchain: &'a Toolchain,
    pub limits: Limits,
    pub purpose: Purpose,
    pub has_colour: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// A program that gives a verdict.
    Verdict,
    /// The same, for a folder that is built again after every save.
    Study,
    /// The same, but clippy is the compiler, and its warnings on the answer are errors.
    Lint,
    /// A program that prints the bytes step by step, as `cargo run -p lessonNN` does.
    Trace,
}

pub struct Program<'a> {
    pub(crate) toolchain: &'a Toolchain,
    pub(crate) path: PathBuf,
    pub(crate) sources: Sources,
}

/// Why there is no program.
pub enum Rejection {
    /// The answer is at fault, and will be again.
    OfTheAnswer(String),
    /// The errors lie in the lesson's code. It is broken, or the answer lacks what its check calls.
    OfTheLesson(String),
    /// No code has an error. The compiler broke a limit, or the machine failed.
    Stopped(String),
}

impl Rejection {
    pub fn message(&self) -> &str {
        let (Self::OfTheAnswer(text) | Self::OfTheLesson(text) | Self::Stopped(text)) = self;
        text
    }
}

impl From<Rejection> for Outcome {
    fn from(rejection: Rejection) -> Outcome {
        match rejection {
            Rejection::OfTheAnswer(why) | Rejection::OfTheLesson(why) => Outcome::NotBuilt(why),
            Rejection::Stopped(why) => Outcome::Stopped(why),
        }
    }
}

impl<'a> Builder<'a> {
    /// The program is in `folder`, which nothing else may use while it is needed.
    pub fn build(&self, answer: Answer, folder: &Path) -> Result<Result<Program<'a>, Rejection>> {
        let mut layout = Layout::new(answer, self.purpose == Purpose::Trace)?;
        let path = folder.join(format!("answer{}", env::consts::EXE_SUFFIX));
        loop {
            if let Some(refusal) = foreign::assembly(&layout) {
                return Ok(Err(refusal));
            }
            let finished = self.compile(&layout, folder)?;
            let said = Diagnostics::parse(&finished.output, &layout, self.purpose == Purpose::Lint);
            let refusal = match fs::read_to_string(folder.join(DEPENDENCIES)) {
                _ if said.was_denied_a_file() => foreign::another_file(),
                Ok(list) => foreign::in_list(&list, folder),
                Err(_) if self.limits.are_for_a_student() && finished.overrun.is_none() => {
                    foreign::unlisted(&layout, &said)
                }
                Err(_) => None,
            };
            match refusal.or_else(|| said.rejection(&finished)) {
                None => {
                    let (toolchain, sources) = (self.toolchain, layout.sources());
                    return Ok(Ok(Program { toolchain, path, sources }));
                }
                Some(_) if layout.add(said.unresolved_names()) => {}
                Some(rejection) => return Ok(Err(rejection)),
            }
        }
    }

    fn compile(&self, layout: &Layout, folder: &Path) -> Result<Finished> {
        let _ = fs::remove_file(folder.join(DEPENDENCIES));
        if folder.join("lessons").exists() {
            let emptied = fs::remove_dir_all(folder.join("lessons"));
            emptied.with_context(|| format!("cannot empty {}", folder.display()))?;
        }
        for (name, bytes) in layout.sources() {
            files::write(&folder.join(name), bytes)?;
        }

        let is_lint = self.purpose == Purpose::Lint;
        let tool = self.toolchain.tool(if is_lint { "clippy-driver" } else { "rustc" });
        let mut rustc = Command::new(tool);
        if self.limits.are_for_a_student() && cfg!(unix) {
            rustc.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
        }
        let rust_version = &self.toolchain.packages[&layout.lesson().name].rust_version;
        rustc
            .arg(layout.path_of("main.rs"))
            .args(self.toolchain.arguments(layout.lesson())?)
            .args(["--crate-name=answer", "--emit=dep-info,link", "--error-format=json"])
            .args(["--forbid=unsafe_code", "-Cstrip=symbols", "-Ccodegen-units=1"])
            .args(self.has_colour.then_some("--json=diagnostic-rendered-ansi"))
            .args((!is_lint).then_some("--allow=warnings"))
            .args((self.purpose == Purpose::Study).then_some("-Cincremental=incremental"))
            .envs(rust_version.iter().filter(|_| is_lint).map(|it| ("CARGO_PKG_RUST_VERSION", it)))
            .env_remove("RUSTC_BOOTSTRAP")
            .env("TMPDIR", folder)
            .current_dir(folder);
        self.limits.run(rustc, "", &Access { toolchain: self.toolchain, folder, may_write: true })
    }
}
