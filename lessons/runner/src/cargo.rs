//! Running cargo, and asking it about the course.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

/// The part of `cargo metadata` that a build needs.
#[derive(Deserialize)]
pub struct Workspace {
    pub target_directory: PathBuf,
    packages: Vec<Package>,
}

#[derive(Clone, Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub edition: String,
    pub rust_version: Option<String>,
    pub manifest_path: PathBuf,
    dependencies: Vec<Dependency>,
}

#[derive(Clone, Deserialize)]
pub struct Dependency {
    pub name: String,
    pub rename: Option<String>,
    kind: Option<String>,
    target: Option<String>,
    optional: bool,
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

/// What a tool prints. If it fails, the error is what it complained of.
pub fn output(tool: &mut Command) -> Result<String> {
    let output = tool.stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {:?}", tool.get_program()))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}\n{}", output.status, complaint.trim_end());
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

impl Workspace {
    pub fn read(root: &Path) -> Result<Workspace> {
        let arguments = ["metadata", "--no-deps", "--format-version=1"];
        let json = output(command().args(arguments).current_dir(root));
        Ok(serde_json::from_str(&json.context("cargo cannot read the course")?)?)
    }

    pub fn package(&self, name: &str) -> Result<&Package> {
        let package = self.packages.iter().find(|package| package.name == name);
        package.with_context(|| format!("the course's Cargo.toml has no package {name}"))
    }
}

impl Package {
    /// Those that its code can use on every system, outside tests.
    pub fn dependencies(&self) -> impl Iterator<Item = &Dependency> {
        self.dependencies
            .iter()
            .filter(|it| it.kind.is_none() && it.target.is_none() && !it.optional)
    }
}
