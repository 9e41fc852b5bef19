//! Running cargo, and reading what it built.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Artifact, Message};

/// The compiler's codes for a library that it cannot load. They point at the line that uses it.
pub const LIBRARY_ERRORS: [&str; 5] = ["E0460", "E0463", "E0464", "E0514", "E0786"];

#[derive(Default)]
pub struct Build {
    pub succeeded: bool,
    pub artifacts: Vec<Artifact>,
    /// Each of the compiler's errors after the name of its crate, unless cargo printed them itself.
    pub errors: Vec<(String, String)>,
    /// Whether any of them is about a line of code. A full disk or a failed linker is not.
    blames_the_code: bool,
    /// What cargo printed, unless the command let it through to the terminal.
    pub stderr: String,
}

/// The cargo that started this command, if one did.
pub fn command() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.envs(target_dir().map(|folder| ("CARGO_TARGET_DIR", folder)));
    command
}

/// `CARGO_TARGET_DIR`, which must mean the same folder wherever cargo is run.
pub fn target_dir() -> Option<PathBuf> {
    std::path::absolute(env::var_os("CARGO_TARGET_DIR")?).ok()
}

impl Build {
    /// Runs a [`command`] whose `--message-format` is one of the JSON ones.
    pub fn run(command: &mut Command) -> Result<Build> {
        let output = command.stdin(Stdio::null()).output().context("cannot run cargo")?;
        let mut build = Build {
            succeeded: output.status.success(),
            stderr: String::from_utf8_lossy(&output.stderr).trim_end().into(),
            ..Build::default()
        };
        for message in Message::parse_stream(output.stdout.as_slice()) {
            match message.context("cannot read cargo's messages")? {
                Message::CompilerArtifact(artifact) => build.artifacts.push(artifact),
                Message::CompilerMessage(said) if said.message.level == DiagnosticLevel::Error => {
                    let code = said.message.code.map(|code| code.code).unwrap_or_default();
                    build.blames_the_code |=
                        !said.message.spans.is_empty() && !LIBRARY_ERRORS.contains(&&*code);
                    build.errors.push((said.target.name, said.message.rendered.unwrap_or_default()))
                }
                _ => {}
            }
        }
        Ok(build)
    }

    /// The compiler's errors, if the code is at fault. Any other failure is the machine's.
    pub fn mistakes(&self) -> Result<Option<String>> {
        let errors: String = self.errors.iter().map(|(_, error)| error.as_str()).collect();
        ensure!(
            self.succeeded || self.blames_the_code,
            "the build failed, and not because of your code:\n{errors}{}",
            self.stderr
        );
        Ok((!self.succeeded).then(|| errors.trim_end().into()))
    }

    /// Each program that was built, after the name of its crate.
    pub fn executables(&self) -> impl Iterator<Item = (String, PathBuf)> {
        self.artifacts.iter().filter_map(|artifact| {
            Some((artifact.target.name.clone(), artifact.executable.clone()?.into()))
        })
    }
}
