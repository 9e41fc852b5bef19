//! A program made of a lesson's checks and some submitted files, and the verdicts that it gives.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use vramlings_runner::cargo::LIBRARY_ERRORS;
use vramlings_runner::course::Lesson;
use vramlings_runner::files;
use vramlings_runner::process::Limits;
use vramlings_runner::verdict::{self, Verdict};
use vramlings_runner::workdir::Workdir;

pub const DOES_NOT_COMPILE: &str = "The file does not compile.";
const MAX_ERROR_CHARACTERS: usize = 4000;

/// All that it takes to build a lesson, but for its exercises.
pub struct Recipe<'a> {
    pub lesson: &'a Lesson,
    /// The files under `src/`.
    pub sources: Vec<(String, Vec<u8>)>,
    pub edition: &'a str,
    pub libraries: &'a [OsString],
    pub scratch: &'a Path,
}

pub struct Program {
    folder: Workdir,
}

/// Why there is no program.
pub struct Rejection {
    pub errors: String,
    pub overrun: Option<String>,
}

/// The lesson's own code, without `main.rs` and the exercises.
pub fn sources(lesson: &Lesson) -> Result<Vec<(String, Vec<u8>)>> {
    let wanted = |name: &str| !["main.rs", "exercises"].contains(&name) && !files::is_litter(name);
    let found = files::under(&lesson.folder.join("src"), wanted)?;
    found.into_iter().map(|(name, path)| Ok((name, files::read(&path)?))).collect()
}

/// A file is graded without the lesson's other exercises, so only its own check may need it.
pub fn ensure_gradable(lesson: &Lesson) -> Result<()> {
    for (file, bytes) in sources(lesson)? {
        let text = String::from_utf8_lossy(&bytes);
        for name in lesson.manifest.exercises.iter().map(|exercise| &exercise.name) {
            let paths = ["exercises", "checks", "super"].map(|start| format!("{start}::{name}::"));
            let imports = [" as ", ";"].map(|end| format!("exercises::{name}{end}"));
            if !is_check_of(name, &file) && paths.iter().chain(&imports).any(|it| text.contains(it))
            {
                bail!(
                    "{}/src/{file} uses the exercise {name} or its check, so they cannot be graded \
                     apart; put what checks share into checks/mod.rs",
                    lesson.folder.display()
                );
            }
        }
    }
    Ok(())
}

fn is_check_of(exercise: &str, file: &str) -> bool {
    file == format!("checks/{exercise}.rs") || file.starts_with(&format!("checks/{exercise}/"))
}

impl Recipe<'_> {
    /// `answers` are the names of exercises, each with a file's text. The checks of all other
    /// exercises are left empty, also for the `siblings` that an answer uses.
    pub fn build(
        &self,
        answers: &[(&str, &str)],
        siblings: &[(String, String)],
        limits: Limits,
    ) -> Result<Result<Program, Rejection>> {
        let folder = Workdir::new(self.scratch)?;
        // The paths are those of a checkout, because messages show them.
        let source_folder = PathBuf::from(format!("lessons/{}/src", self.lesson.name));
        let write = |name: &str, bytes: &[u8]| {
            files::write(&folder.path().join(&source_folder).join(name), bytes)
        };
        let mut absent: Vec<&str> =
            self.lesson.manifest.exercises.iter().map(|exercise| &*exercise.name).collect();
        absent.retain(|name| answers.iter().all(|(present, _)| present != name));
        for (file, bytes) in &self.sources {
            let is_left_out = absent.iter().any(|name| is_check_of(name, file));
            write(file, if is_left_out { &[] } else { bytes })?;
        }
        let siblings = siblings.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        let files: Vec<_> = answers.iter().copied().chain(siblings).collect();
        for (name, text) in &files {
            write(&format!("exercises/{name}.rs"), text.as_bytes())?;
        }
        write("main.rs", self.main(&files, answers).as_bytes())?;

        let mut rustc = limits.command(&env::var_os("RUSTC").unwrap_or("rustc".into()));
        rustc
            .arg(source_folder.join("main.rs"))
            .args(["--crate-name", "graded", "--edition", self.edition, "--color=never"])
            .args(["-Awarnings", "-Funsafe_code", "-Cstrip=symbols", "-Ccodegen-units=1"])
            .args(self.libraries)
            .env_remove("RUSTC_BOOTSTRAP")
            .env("TMPDIR", folder.path())
            .current_dir(folder.path());
        let finished = limits.run(rustc, "")?;
        if finished.succeeded {
            return Ok(Ok(Program { folder }));
        }
        Ok(Err(Rejection { errors: finished.output, overrun: finished.overrun }))
    }

    /// It leaves the scenario unused, so that no time goes into generating its code.
    fn main(&self, files: &[(&str, &str)], answers: &[(&str, &str)]) -> String {
        let mut text = String::new();
        for (file, _) in &self.sources {
            let module = file.strip_suffix("/mod.rs").or(file.strip_suffix(".rs"));
            if let Some(module) = module.filter(|module| !module.contains(['/', ' ', '-', '.'])) {
                text += &format!("mod {module};\n");
            }
        }
        let each = |files: &[(&str, &str)], line: fn(&str) -> String| -> String {
            files.iter().map(|(name, _)| line(name)).collect()
        };
        let modules = each(files, |name| format!("    pub mod {name};\n"));
        let checks = each(answers, |name| format!("({name:?}, checks::{name}::check), "));
        let number = self.lesson.name.trim_start_matches("lesson");
        format!(
            "{text}mod exercises {{\n{modules}}}\n\
             const LESSON: ::vramlings_harness::Lesson =\n    \
                 ::vramlings_harness::Lesson::new({number:?}, &[], &[{checks}]);\n\
             fn main() {{\n    LESSON.answer_the_grader()\n}}\n"
        )
    }
}

impl Rejection {
    /// Whether the errors point into this exercise's file or its check.
    pub fn mentions(&self, exercise: &str) -> bool {
        ["exercises", "checks"].iter().any(|it| self.points_at(&format!("/{it}/{exercise}.rs:")))
    }

    /// Whether the errors can be the fault of nothing but the submitted files.
    pub fn is_the_students(&self) -> bool {
        self.points_at("/src/exercises/")
            && !self.points_at("/src/checks/")
            && !self.is_of_a_library()
            && self.overrun.is_none()
    }

    fn points_at(&self, place: &str) -> bool {
        let mut pointers = self.errors.lines().filter(|line| line.trim_start().starts_with("--> "));
        pointers.any(|line| line.replace('\\', "/").contains(place))
    }

    fn is_of_a_library(&self) -> bool {
        LIBRARY_ERRORS.iter().any(|code| self.errors.contains(&format!("[{code}]")))
    }

    /// What the compiler said, or why it said nothing.
    pub fn reason(&self) -> String {
        let errors: String = self.errors.trim().chars().take(MAX_ERROR_CHARACTERS).collect();
        match &self.overrun {
            Some(overrun) => format!("The compiler was stopped: it {overrun}."),
            None if errors.is_empty() => "The compiler was killed.".into(),
            None => errors,
        }
    }

    /// Only errors in the code are sure to come again, and so only they are a failure.
    pub fn verdict(&self, exercise: &str) -> Verdict {
        let message = format!("{DOES_NOT_COMPILE}\n\n{}", self.reason());
        if self.overrun.is_some() || self.errors.trim().is_empty() {
            Verdict::Stopped(self.reason())
        } else if self.is_the_students() || self.mentions(exercise) && !self.is_of_a_library() {
            Verdict::Failed(message)
        } else {
            Verdict::Stopped(message)
        }
    }
}

impl Program {
    /// Always on `sim`, so that a score does not depend on the machine's GPU or settings.
    pub fn check(&self, exercise: &str, seed: u64, limits: Limits) -> Result<Verdict> {
        let binary = self.folder.path().join(format!("graded{}", env::consts::EXE_SUFFIX));
        let mut command = limits.command(binary.as_os_str());
        command
            .arg(exercise)
            .current_dir(self.folder.path())
            .env_clear()
            .envs(env::var_os("SYSTEMROOT").map(|folder| ("SYSTEMROOT", folder)))
            .envs([("VRAMLINGS_DEVICE", "sim"), ("NO_COLOR", "1")])
            .env("VRAMLINGS_SEED", seed.to_string());
        Ok(match verdict::ask(command, limits)?.verdict {
            Verdict::Failed(report) => Verdict::Failed(without_heading(&report)),
            verdict => verdict,
        })
    }
}

/// A check's report is a heading, and then indented text.
fn without_heading(report: &str) -> String {
    let lines = report.lines().skip(1).map(|line| line.strip_prefix("  ").unwrap_or(line));
    lines.collect::<Vec<_>>().join("\n").trim().into()
}
