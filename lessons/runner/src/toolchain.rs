//! All that building an answer takes but the answer: the compiler, the libraries and their settings.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::cargo::{self, Package};
use crate::course::{Course, Lesson};
use crate::libraries::{self, Library, Sources};

/// The engine and the harness as one shared library, which takes a third of the time to link.
pub(crate) const DYLIB: Option<&str> =
    if cfg!(all(target_os = "linux", target_env = "gnu")) { Some("vramlings-dylib") } else { None };

pub struct Toolchain {
    pub(crate) root: PathBuf,
    /// The course's, where builds go.
    pub target: PathBuf,
    sysroot: PathBuf,
    standard_library: PathBuf,
    /// By the lesson's name.
    pub(crate) packages: BTreeMap<String, Package>,
    libraries: Vec<Library>,
    /// The one that cargo is set to use, if that is not the usual one.
    linker: Option<PathBuf>,
    /// Of the course's libraries and of its manifests.
    pub(crate) sources: Sources,
    stamps: BTreeSet<String>,
}

impl Toolchain {
    /// Builds what these lessons depend on. Unless `is_quiet`, cargo shows its progress.
    pub fn prepare(course: &Course, lessons: &[&Lesson], is_quiet: bool) -> Result<Toolchain> {
        let (root, workspace) = (&course.root, course.workspace()?);
        let mut packages = BTreeMap::new();
        for Lesson { name, .. } in lessons {
            packages.insert(name.clone(), workspace.package(name)?.clone());
        }
        // A lesson has no library to build, but it may ask for features of the others.
        let mut wanted = BTreeSet::from_iter(packages.keys().map(String::as_str).chain(DYLIB));
        wanted.extend(packages.values().flat_map(Package::dependencies).map(|it| &*it.name));
        let mut cargo = cargo::command();
        cargo.arg("build").args(wanted.iter().flat_map(|package| ["--package", package]));
        if is_quiet {
            cargo.arg("--quiet")
        } else {
            cargo.stderr(Stdio::inherit())
        };
        let (libraries, linker) = libraries::build(&mut cargo, root)?;

        let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
        rustc.args(["--print=sysroot", "--print=target-libdir"]).current_dir(root);
        let folders = cargo::output(&mut rustc)?;
        let mut folders = folders.lines().map(PathBuf::from);
        let (sysroot, standard_library) =
            folders.next().zip(folders.next()).context("rustc did not say where it is")?;
        let mut toolchain = Toolchain {
            root: root.clone(),
            target: workspace.target_directory.clone(),
            sysroot,
            standard_library,
            packages,
            libraries,
            linker,
            sources: Sources::new(),
            stamps: BTreeSet::new(),
        };
        (toolchain.sources, toolchain.stamps) = toolchain.state()?;
        Ok(toolchain)
    }

    /// Whether it was prepared for this lesson, and nothing has changed since. Asking cargo would
    /// take as long as building an answer does.
    pub fn is_current_for(&self, lesson: &Lesson) -> bool {
        self.packages.contains_key(&lesson.name)
            && self.state().is_ok_and(|now| now.0 == self.sources && now.1 == self.stamps)
    }

    fn state(&self) -> Result<(Sources, BTreeSet<String>)> {
        let mut sources = Sources::new();
        for library in &self.libraries {
            sources.extend(library.sources(&self.root)?);
        }
        let manifests = self.packages.values().map(|package| package.manifest_path.clone());
        for path in manifests.chain([self.root.join("Cargo.toml")]) {
            sources.insert(crate::files::relative(&path, &self.root), crate::files::read(&path)?);
        }
        Ok((sources, self.libraries.iter().map(Library::stamp).collect()))
    }

    /// A text that changes whenever a library that the lesson uses is built anew.
    pub fn stamp(&self, lesson: &Lesson) -> String {
        let used = self.packages[&lesson.name].dependencies();
        used.filter_map(|it| self.library(&it.name)).map(Library::stamp).collect()
    }

    fn library(&self, package: &str) -> Option<&Library> {
        self.libraries.iter().rfind(|library| library.is_of(package))
    }

    /// `rustc` or `clippy-driver` itself, as rustup's stand-in would need the user's environment.
    pub(crate) fn tool(&self, name: &str) -> PathBuf {
        self.sysroot.join("bin").join(name)
    }

    /// What tells the compiler a lesson's edition, and where its libraries are.
    pub(crate) fn arguments(&self, lesson: &Lesson) -> Result<Vec<OsString>> {
        let package = &self.packages[&lesson.name];
        let mut arguments = vec![format!("--edition={}", package.edition).into()];
        let mut add = |flag: &str, path: &Path| {
            arguments.push(OsString::from_iter([flag.as_ref(), path.as_os_str()]));
        };
        self.linker.iter().for_each(|linker| add("-Clinker=", linker));
        self.library_folders().iter().for_each(|folder| add("-Ldependency=", folder));
        let names =
            package.dependencies().map(|it| (it.rename.as_ref().unwrap_or(&it.name), &it.name));
        let names = names.map(|(name, package)| (name.as_str(), package.as_str()));
        for (name, package) in names.chain(DYLIB.zip(DYLIB)) {
            let file = self.library(package).and_then(|library| library.files().first());
            let file = file.with_context(|| format!("{package} has no library"))?;
            add(&format!("--extern={}=", name.replace('-', "_")), file);
        }
        Ok(arguments)
    }

    /// Where the linker and the loader find the libraries, the standard one included.
    pub(crate) fn library_folders(&self) -> BTreeSet<&Path> {
        let files = self.libraries.iter().flat_map(Library::files);
        files.filter_map(|file| file.parent()).chain([&*self.standard_library]).collect()
    }

    /// What a confined process must be able to read of it.
    pub fn readable(&self) -> impl Iterator<Item = PathBuf> {
        let of_rust = ["bin", "lib"].map(|folder| self.sysroot.join(folder));
        of_rust.into_iter().chain(self.libraries.iter().flat_map(Library::files).cloned())
    }
}
