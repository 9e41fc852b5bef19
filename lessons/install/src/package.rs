//! `cargo package` for every crate that is published.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use toml::{Table, Value};
use vramlings_runner::course::Course;
use vramlings_runner::{cargo, files, store};

use crate::pack;

const COMMAND: &str = "vramlings";
const CRATES: [&str; 10] = [
    "vramlings-kernels",
    "vramlings-engine",
    "vramlings-models",
    "vramlings-trace",
    "vramlings-inspect",
    "vramlings-budget",
    "vramlings-runner",
    "vramlings-install",
    "vramlings-teach",
    COMMAND,
];

#[derive(clap::Args)]
pub struct Options {
    /// Where the packages go
    dir: PathBuf,
}

pub fn run(Options { dir: out }: &Options) -> Result<bool> {
    let course = Course::find()?;
    let root = &course.root;
    fs::create_dir_all(out).with_context(|| format!("cannot make {}", out.display()))?;
    let (archive, target) =
        (root.join("lessons/install").join(pack::ARCHIVE_IN_PACKAGE), course.target()?);
    store::replace(&archive, &pack::archive(root)?)?;
    let status = cargo::command()
        .args(["package", "--quiet", "--no-verify", "--allow-dirty", "--target-dir"])
        .arg(&target)
        .args(CRATES.iter().flat_map(|name| ["--package", name]))
        .current_dir(root)
        .status();
    fs::remove_file(&archive)?;
    ensure!(
        status.context("cannot run cargo")?.success(),
        "`cargo package` failed; several crates at once need Rust 1.90"
    );
    let packaged = target.join("package");
    for name in CRATES {
        let file = format!("{}.crate", versioned(name));
        let bytes = match name {
            COMMAND => command_with_libraries(&packaged)?,
            _ => files::read(&packaged.join(&file))?,
        };
        files::write(&out.join(&file), bytes)?;
        println!("{}", out.join(file).display());
    }
    Ok(true)
}

fn versioned(name: &str) -> String {
    format!("{name}-{}", env!("CARGO_PKG_VERSION"))
}

/// The command's package with the other crates inside it. Cargo would otherwise look for them in a
/// registry, which does not have them.
fn command_with_libraries(packaged: &Path) -> Result<Vec<u8>> {
    let root = PathBuf::from(versioned(COMMAND));
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Default::default()));
    for name in CRATES {
        let bytes = files::read(&packaged.join(format!("{}.crate", versioned(name))))?;
        for entry in tar::Archive::new(GzDecoder::new(&bytes[..])).entries()? {
            let (mut entry, mut contents) = (entry?, Vec::new());
            entry.read_to_end(&mut contents)?;
            let mut path = entry.path()?.into_owned();
            if name != COMMAND {
                path = root.join("libraries").join(path);
            } else if path == root.join("Cargo.toml") {
                contents.extend(patches().bytes());
            } else if path == root.join("Cargo.lock") {
                contents = with_local_libraries(str::from_utf8(&contents)?)?.into();
            }
            let mut header = entry.header().clone();
            header.set_size(contents.len() as u64);
            archive.append_data(&mut header, path, &contents[..])?;
        }
    }
    Ok(archive.into_inner()?.finish()?)
}

fn patches() -> String {
    let patch = |name| format!("{name} = {{ path = \"libraries/{}\" }}\n", versioned(name));
    let libraries = CRATES.into_iter().filter(|&name| name != COMMAND);
    format!("\n[patch.crates-io]\n{}", libraries.map(patch).collect::<String>())
}

/// A lock file knows a crate in a folder by its lack of a source.
fn with_local_libraries(lock: &str) -> Result<String> {
    let mut lock: Table = lock.parse()?;
    let packages = lock.get_mut("package").and_then(Value::as_array_mut).into_iter().flatten();
    for package in packages.filter_map(Value::as_table_mut) {
        if CRATES.iter().any(|&name| package.get("name") == Some(&name.into())) {
            package.retain(|key, _| key != "source" && key != "checksum");
        }
    }
    Ok(lock.to_string())
}
