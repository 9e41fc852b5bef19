//! The zip file that Gradescope makes an autograder of.

use std::io::{Cursor, Write};
use std::process::Command;

use anyhow::{Context, Result};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::Tree;

const SETUP: &str = include_str!("../../templates/handout/setup.sh");
const RUN: &str = include_str!("../../templates/handout/run_autograder");

/// The run stops itself this long before Gradescope would stop it.
const MARGIN_SECONDS: u32 = 45;

#[derive(clap::Args)]
pub struct Timeout {
    /// The autograder's timeout, as it is set on Gradescope
    #[arg(long, default_value_t = 10, requires = "gradescope")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=40))]
    minutes: u32,
}

/// Gradescope wants the two scripts at the top. The course goes beside them.
pub fn autograder(course: &Tree, arguments: &str, timeout: &Timeout) -> Result<Vec<u8>> {
    let setup = SETUP.replace("RUST_VERSION", &rust_version()?);
    let run = RUN.replace("TIME_LIMIT", &(60 * timeout.minutes - MARGIN_SECONDS).to_string());
    // Unoptimised, as `cargo vramlings` is built, compressing the course would take many seconds.
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, script) in [("setup.sh", setup), ("run_autograder", run)] {
        zip.start_file(name, stored.unix_permissions(0o755))?;
        zip.write_all(script.replace(" ARGUMENTS", arguments).replace('\r', "").as_bytes())?;
    }
    for (name, bytes) in course {
        zip.start_file(format!("course/{name}"), stored)?;
        zip.write_all(bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}

/// The instructor's, so that a file compiles there exactly if it does here.
fn rust_version() -> Result<String> {
    let output = Command::new("rustc").arg("--version").output().context("cannot run rustc")?;
    let text = String::from_utf8_lossy(&output.stdout);
    let is_release = |word: &&str| word.chars().all(|it| it.is_ascii_digit() || it == '.');
    Ok(text.split(' ').nth(1).filter(is_release).unwrap_or("stable").into())
}
