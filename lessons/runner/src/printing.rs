//! The standard output, which may be a pipe that closes or a disk that fills.

use std::io::{self, Write};
use std::sync::OnceLock;

use anyhow::{Result, bail};

static ERROR: OnceLock<io::Error> = OnceLock::new();

/// Unlike `print!`, this does not panic once a reader such as `head` has seen enough.
pub fn print(text: &str) {
    let mut out = io::stdout();
    if let Err(error) = out.write_all(text.as_bytes()).and_then(|()| out.flush())
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        ERROR.get_or_init(|| error);
    }
}

/// This is asked last, so that a command still writes its files.
pub fn ensure_all_was_printed() -> Result<()> {
    match ERROR.get() {
        Some(error) => bail!("cannot write the standard output: {error}"),
        None => Ok(()),
    }
}
