//! Timing closures and commands.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// After one run to warm up.
pub fn median_seconds<E>(runs: usize, mut work: impl FnMut() -> Result<(), E>) -> Result<f64, E> {
    work()?;
    Ok(median((0..runs).map(|_| seconds(&mut work)).collect::<Result<_, E>>()?))
}

pub fn seconds<E>(work: impl FnOnce() -> Result<(), E>) -> Result<f64, E> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

/// The processor time of the commands that `work` runs, in the kernel too.
pub fn processor_seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    // After the program's name, the 14th and 15th fields are its children's hundredths of a second.
    let so_far = || -> Result<f64> {
        let status = std::fs::read_to_string("/proc/self/stat")?;
        let fields = status.rsplit(") ").next().unwrap_or_default().split(' ');
        fields.skip(13).take(2).map(|ticks| Ok(ticks.parse::<f64>()? / 100.0)).sum()
    };
    let before = so_far()?;
    work()?;
    Ok(so_far()? - before)
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

pub fn command(folder: &Path, words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    // What cargo tells the benchmark about itself would make the inner builds differ.
    for (name, _) in std::env::vars()
        .filter(|(name, _)| name.starts_with("CARGO_PKG") || name.starts_with("CARGO_MANIFEST"))
    {
        command.env_remove(name);
    }
    command
        .args(&words[1..])
        .current_dir(folder)
        .env("VRAMLINGS_DEVICE", "sim")
        .env_remove("CARGO_TARGET_DIR");
    command
}

/// What a command printed. It must end with the status `expected`.
pub fn run(folder: &Path, words: &[&str], expected: i32) -> Result<String> {
    let output = command(folder, words).output();
    let output = output.with_context(|| format!("cannot run {}", words[0]))?;
    ensure!(
        output.status.code() == Some(expected),
        "`{}` gave {}:\n{}",
        words.join(" "),
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
