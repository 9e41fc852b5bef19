//! The `vramlings` command: `learner` has the subcommands for studying, and `tools` all the others.

#[cfg(feature = "budget")]
mod budget;
#[cfg(feature = "inspect")]
mod inspect;
mod learner;
mod tools;

use std::process::ExitCode;

use anyhow::Result;
use clap::Command;
use vramlings_runner::printing;

/// `Ok(false)` means that the command worked, and found something wrong.
fn run() -> Result<bool> {
    let matches = Command::new("vramlings")
        .bin_name("vramlings")
        .version(env!("CARGO_PKG_VERSION"))
        .about("A workbook on why deep-learning programs run out of GPU memory")
        .subcommands(learner::commands())
        .subcommands(tools::commands())
        .get_matches();
    let is_fine = tools::run(&matches).unwrap_or_else(|| learner::run(&matches))?;
    printing::ensure_all_was_printed().map(|()| is_fine)
}

/// The exit status is 0 for success, 1 for a failed check and 2 for an error.
pub fn main() -> ExitCode {
    // Older Windows consoles print colour codes as text unless they are asked not to.
    #[cfg(windows)]
    let _ = colored::control::set_virtual_terminal(true);
    let outcome =
        tools::build_on_demand().unwrap_or_else(|| run().map(|is_fine| u8::from(!is_fine)));
    ExitCode::from(outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        2
    }))
}
