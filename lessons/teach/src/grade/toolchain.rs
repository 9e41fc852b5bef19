//! The libraries that lessons depend on. Cargo builds them once, in the course's own `target/`.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use cargo_metadata::Artifact;
use vramlings_runner::course::{Course, Lesson};
use vramlings_runner::{cargo, files, freshness};

pub struct Toolchain {
    pub edition: String,
    /// For each lesson, what tells the compiler where its libraries are.
    pub arguments: Vec<Vec<OsString>>,
    /// For each lesson, a text that changes whenever one of its libraries is built anew.
    pub stamps: Vec<String>,
}

impl Toolchain {
    pub fn prepare(course: &Course, lessons: &[Lesson]) -> Result<Toolchain> {
        let root = files::read_toml(&course.root.join("Cargo.toml"))?;
        let workspace = root.get("workspace").context("Cargo.toml has no [workspace]")?;
        let edition = workspace.get("package").and_then(|package| package.get("edition")?.as_str());
        let needs = lessons.iter().map(|lesson| dependencies(lesson, workspace));
        let needs = needs.collect::<Result<Vec<_>>>()?;
        let built = build(course, &needs.iter().flat_map(BTreeMap::values).collect())?;
        let folders: BTreeSet<_> = built
            .iter()
            .flat_map(|built| &built.filenames)
            .flat_map(|file| file.parent())
            .collect();

        let (mut arguments, mut stamps) = (Vec::new(), Vec::new());
        for needs in &needs {
            let (mut flags, mut stamp) = (Vec::new(), String::new());
            for folder in &folders {
                flags.push(OsString::from_iter(["-Ldependency=".as_ref(), folder.as_os_str()]));
            }
            for (name, package) in needs {
                let artifact =
                    built.iter().rfind(|built| built.target.name == package.replace('-', "_"));
                let library = artifact.and_then(|artifact| artifact.filenames.first());
                let library = library.with_context(|| format!("{package} has no library"))?;
                let flag = format!("--extern={}=", name.replace('-', "_"));
                flags.push(OsString::from_iter([flag.as_ref(), library.as_os_str()]));
                let about = library.metadata()?;
                stamp += &format!("{name} {} {:?}\n", about.len(), about.modified()?);
            }
            arguments.push(flags);
            stamps.push(stamp);
        }
        Ok(Toolchain { edition: edition.unwrap_or("2024").into(), arguments, stamps })
    }
}

/// The package behind each name that the lesson's code can use.
fn dependencies(lesson: &Lesson, workspace: &toml::Value) -> Result<BTreeMap<String, String>> {
    let manifest = files::read_toml(&lesson.folder.join("Cargo.toml"))?;
    let listed = manifest.get("dependencies").and_then(toml::Value::as_table);
    let with_package = |(name, entry): (&String, &toml::Value)| {
        let shared = || workspace.get("dependencies")?.get(name)?.get("package");
        let package = entry.get("package").or_else(shared).and_then(toml::Value::as_str);
        (name.clone(), package.unwrap_or(name).to_string())
    };
    Ok(listed.into_iter().flatten().map(with_package).collect())
}

fn build(course: &Course, packages: &BTreeSet<&String>) -> Result<Vec<Artifact>> {
    let build = freshness::build(
        cargo::command()
            .args(["build", "--lib", "--message-format", "json-render-diagnostics"])
            .args(packages.iter().flat_map(|package| ["--package", package]))
            .current_dir(&course.root)
            .stderr(Stdio::inherit()),
    )?;
    ensure!(build.succeeded, "the course's own libraries did not build");
    Ok(build.artifacts)
}
