//! A report on the machine, fit to paste into a bug.

use std::env;
use std::process::{Command, Stdio};

use vramlings_runner::course::Course;
use vramlings_runner::{cargo, print};

/// Whether the lessons can run here.
pub fn run() -> bool {
    let row = |label: &str, text: &str| {
        print(&format!("{label:<11}{}\n", text.replace('\n', "\n           ")))
    };
    row(
        "vramlings",
        &format!("{} on {} {}", env!("CARGO_PKG_VERSION"), env::consts::OS, env::consts::ARCH),
    );
    let tools = [
        ("cargo", &["--version"][..], "not found; get Rust from https://rustup.rs"),
        ("rustc", &["--version"], "not found; get Rust from https://rustup.rs"),
        (
            "nextest",
            &["nextest", "--version"],
            "not found; optional: cargo install --locked cargo-nextest@0.9.114",
        ),
        ("mdbook", &["--version"], "not found; for the book: cargo install --locked mdbook"),
    ];
    for (tool, arguments, advice) in tools {
        let version =
            output(Command::new(if tool == "nextest" { "cargo" } else { tool }).args(arguments));
        row(tool, version.as_deref().ok().and_then(|text| text.lines().next()).unwrap_or(advice));
    }
    let query =
        ["--query-gpu=name,driver_version,memory.total,memory.used", "--format=csv,noheader"];
    row(
        "driver",
        &output(Command::new("nvidia-smi").args(query))
            .unwrap_or_else(|reason| format!("nvidia-smi: {reason}")),
    );
    for name in ["VRAMLINGS_DEVICE", "VRAMLINGS_SEED", "CUDA_VISIBLE_DEVICES"] {
        env::var_os(name).iter().for_each(|value| row("setting", &format!("{name}={value:?}")));
    }

    let course = match Course::find().and_then(|course| Ok((course.lessons(&[])?.len(), course))) {
        Ok((lessons, course)) => {
            row("course", &format!("{lessons} lessons"));
            course
        }
        Err(error) => {
            row("course", &format!("{error:#}"));
            return false;
        }
    };
    let in_course =
        |arguments: &[&str]| output(cargo::command().args(arguments).current_dir(&course.root));
    let backend =
        in_course(&["run", "--quiet", "--package", "vramlings-engine", "--example", "device"]);
    row("backend", backend.as_ref().unwrap_or_else(|reason| reason));
    if !backend.as_ref().is_ok_and(|backend| backend.starts_with("cuda")) {
        row("kernels", "not tested, as no GPU is in use");
        return backend.is_ok();
    }
    let tests = in_course(&["test", "--package", "emulator", "--test", "kernels"]);
    let verdicts = |log: &str| {
        log.lines().filter(|line| line.starts_with("test ")).collect::<Vec<_>>().join("\n")
    };
    match &tests {
        Ok(log) => row("kernels", &format!("every kernel agrees with sim\n{}", verdicts(log))),
        Err(log) => row(
            "kernels",
            &format!("FAILED; use VRAMLINGS_DEVICE=sim, and please report this\n{log}"),
        ),
    }
    tests.is_ok()
}

/// What a command printed, or why it failed.
fn output(command: &mut Command) -> Result<String, String> {
    let output = command
        .stdin(Stdio::null())
        .env("RUST_BACKTRACE", "0")
        .output()
        .map_err(|_| "not found")?;
    let [out, errors] = [&output.stdout, &output.stderr]
        .map(|bytes| String::from_utf8_lossy(bytes).trim().to_string());
    if output.status.success() { Ok(out) } else { Err(format!("{out}\n{errors}").trim().into()) }
}
