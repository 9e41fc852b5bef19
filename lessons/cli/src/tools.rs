//! The subcommands that a learner does not need for a first verdict.
//!
//! Each is behind a feature. An installed command has them all. `cargo vramlings` is built with
//! none, and has cargo build a tool when it is first asked for.

use std::env;
use std::path::Path;

use anyhow::{Context, Result};
use clap::{ArgMatches, Command};
use vramlings_runner::cargo;

struct Tool {
    name: &'static str,
    feature: &'static str,
    about: &'static str,
    /// `None` without the feature.
    built: Option<Built>,
}

struct Built {
    add_options: fn(Command) -> Command,
    run: fn(&ArgMatches) -> Result<bool>,
}

/// The module has clap's `Options`, and a `run` that takes them.
macro_rules! tool {
    ($name:literal, $feature:literal, $($module:ident)::+, $about:literal) => {
        Tool {
            name: $name,
            feature: $feature,
            about: $about,
            #[cfg(feature = $feature)]
            built: Some(Built {
                add_options: <$($module)::+::Options as clap::Args>::augment_args,
                run: |matches| $($module)::+::run(&clap::FromArgMatches::from_arg_matches(matches)?),
            }),
            #[cfg(not(feature = $feature))]
            built: None,
        }
    };
}

#[rustfmt::skip]
const TOOLS: &[Tool] = &[
    tool!("init", "install", vramlings_install::init, "Make a course in a new or empty folder"),
    tool!("update", "install", vramlings_install::update,
        "Bring this command's course into one that `init` made, keeping every file you have edited"),
    tool!("renumber", "install", vramlings_install::renumber,
        "Give a lesson of your own another number"),
    tool!("package", "install", vramlings_install::package,
        "Build the crates' packages, the command's with the course in it"),
    tool!("inspect", "inspect", crate::inspect,
        "Say what a PyTorch memory snapshot shows: its peak, what grows, and which settings would fit"),
    tool!("budget", "budget", crate::budget,
        "Say whether the training of a Hugging Face model fits a card, and what would make it fit"),
    tool!("grade", "teach", vramlings_teach::grade,
        "Grade one submission, or a class, against this course's checks"),
    tool!("handout", "teach", vramlings_teach::handout,
        "Write a repository for students, without solutions, or a Gradescope autograder"),
    tool!("new-lesson", "teach", vramlings_teach::new_lesson, "Start a lesson of your own"),
    tool!("verify", "teach", vramlings_teach::verify,
        "Prove that each starter and wrong answer fails its check, and that each right answer passes"),
];

pub fn commands() -> impl Iterator<Item = Command> {
    TOOLS.iter().map(|Tool { name, about, built, .. }| {
        let options = built.iter().fold(Command::new(name), |it, built| (built.add_options)(it));
        options.about(about)
    })
}

/// `None` if the command line names no tool.
pub fn run(matches: &ArgMatches) -> Option<Result<bool>> {
    let (name, options) = matches.subcommand()?;
    let built = TOOLS.iter().find(|tool| tool.name == name)?.built.as_ref()?;
    Some((built.run)(options))
}

/// If the command line names a tool that this build lacks, runs a build that has it, and returns
/// its exit status.
pub fn build_on_demand() -> Option<Result<u8>> {
    let name = env::args_os().skip(1).find(|word| word != "help")?;
    let tool = TOOLS.iter().find(|tool| name == tool.name && tool.built.is_none())?;
    Some(run_with(tool.feature).with_context(|| format!("cannot run `{}`", tool.name)))
}

fn run_with(feature: &str) -> Result<u8> {
    // Cargo sets this for what it runs, so it is right even if the checkout has been moved.
    let package = env::var_os("CARGO_MANIFEST_DIR").context("start it as `cargo vramlings`")?;
    let mut cargo = cargo::command();
    cargo.args(["run", "--quiet", "--bin", "vramlings-on-demand", "--no-default-features"]);
    cargo.arg(format!("--features=on-demand,{feature}"));
    cargo.arg("--manifest-path").arg(Path::new(&package).join("Cargo.toml"));
    cargo.arg("--").args(env::args_os().skip(1));
    // In this process's place, the tool gets the signals that are meant for it.
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut cargo).into());
    #[cfg(not(unix))]
    Ok(cargo.status()?.code().and_then(|code| code.try_into().ok()).unwrap_or(2))
}
