//! Copies of lessons under `target/verify`, built with other answers in place.
//!
//! As in grading, the compiler is run directly, on the libraries that cargo has built for the
//! course. A workspace of the copies would build the engine a second time.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, iter};

use anyhow::{Context, Result};
use toml::Value;
use vramlings_runner::course::{Course, Lesson};
use vramlings_runner::process::Limits;
use vramlings_runner::{files, text, verdict, workdir};

use crate::answers::Answer;
use crate::grade::{Toolchain, digest};

const LIMITS: Limits = Limits::Clock { seconds: 600 };
/// Says what the program beside it was built from, and whether clippy has seen that.
const NOTE: &str = "built-from";

pub struct Scratch<'a> {
    folder: PathBuf,
    lessons: &'a [Lesson],
    toolchain: Toolchain,
    /// The course's `[workspace]`.
    workspace: Value,
    /// Another run would put other answers into the same copies.
    _lock: File,
}

impl<'a> Scratch<'a> {
    pub fn new(course: &Course, lessons: &'a [Lesson]) -> Result<Scratch<'a>> {
        let folder = course.target().join("verify");
        let mut manifest = files::read_toml(&course.root.join("Cargo.toml"))?;
        Ok(Scratch {
            _lock: workdir::lock(&folder)?,
            toolchain: Toolchain::prepare(course, lessons)?,
            workspace: manifest.remove("workspace").context("Cargo.toml has no [workspace]")?,
            folder,
            lessons,
        })
    }

    /// The program of a lesson with one answer for each exercise, or what the compiler said. `copy`
    /// names its folder. With `lint`, clippy is the compiler, and its warnings are errors.
    pub fn build(
        &self,
        copy: &str,
        lesson: usize,
        answers: &[&Answer],
        lint: bool,
    ) -> Result<Result<PathBuf, String>> {
        let (sources, folder) = (sources(&self.lessons[lesson], answers)?, self.folder.join(copy));
        let program = folder.join(format!("checks{}", env::consts::EXE_SUFFIX));
        let setting = format!("{}{}", self.toolchain.stamps[lesson], self.workspace);
        let parts = sources.iter().flat_map(|(name, bytes)| [name.as_bytes(), bytes]);
        let plain = digest(iter::once(setting.as_bytes()).chain(parts));
        let linted = format!("{plain} linted");
        let note = fs::read_to_string(folder.join(NOTE)).unwrap_or_default();
        if program.exists() && (note == linted || note == plain && !lint) {
            return Ok(Ok(program));
        }

        if folder.exists() {
            fs::remove_dir_all(&folder)
                .with_context(|| format!("cannot empty {}", folder.display()))?;
        }
        for (name, bytes) in &sources {
            files::write(&folder.join("src").join(name), bytes)?;
        }
        let finished = LIMITS.run(self.compiler(copy, lesson, &program, lint), "")?;
        if !finished.succeeded {
            return Ok(Err(finished.output));
        }
        files::write(&folder.join(NOTE), if lint { linted } else { plain })?;
        Ok(Ok(program))
    }

    fn compiler(&self, copy: &str, lesson: usize, program: &Path, lint: bool) -> Command {
        let rustc = env::var_os("RUSTC").unwrap_or("rustc".into());
        let mut compiler = Command::new(if lint { OsString::from("clippy-driver") } else { rustc });
        let oldest_rust =
            self.workspace.get("package").and_then(|it| it.get("rust-version")?.as_str());
        compiler
            .arg(Path::new(copy).join("src").join("main.rs"))
            .args(["--crate-name", "checks", "--edition", &self.toolchain.edition])
            .args(["-Cstrip=symbols", "-Ccodegen-units=1", "-o"])
            .arg(program)
            .args(&self.toolchain.arguments[lesson])
            .args(self.lints())
            .args(lint.then_some("--deny=warnings"))
            .env(verdict::NO_SCENARIO, "1")
            .env("CARGO_MANIFEST_DIR", &self.lessons[lesson].folder)
            .envs(oldest_rust.map(|version| ("CARGO_PKG_RUST_VERSION", version)))
            .current_dir(&self.folder);
        compiler
    }

    /// `[workspace.lints]`, as the compiler's flags.
    fn lints(&self) -> Vec<String> {
        let mut flags = Vec::new();
        for (tool, lints) in
            self.workspace.get("lints").and_then(Value::as_table).into_iter().flatten()
        {
            let prefix = if tool == "rust" { String::new() } else { format!("{tool}::") };
            for (name, setting) in lints.as_table().into_iter().flatten() {
                let priority = setting.get("priority").and_then(Value::as_integer).unwrap_or(0);
                let level = setting.get("level").unwrap_or(setting).as_str();
                flags.extend(level.map(|level| (priority, format!("--{level}={prefix}{name}"))));
            }
        }
        flags.sort();
        flags.into_iter().map(|(_, flag)| flag).collect()
    }
}

/// The files of the lesson's `src/`, with the answers in place of its exercises.
fn sources(lesson: &Lesson, answers: &[&Answer]) -> Result<BTreeMap<String, Vec<u8>>> {
    let is_own = |name: &str| name != "exercises" && !files::is_litter(name);
    let mut sources = BTreeMap::new();
    for (name, path) in files::under(&lesson.folder.join("src"), is_own)? {
        sources.insert(name, files::read(&path)?);
    }
    for Answer { exercise, path, .. } in answers {
        sources.insert(format!("exercises/{exercise}.rs"), text::read(path)?.into());
    }
    Ok(sources)
}
