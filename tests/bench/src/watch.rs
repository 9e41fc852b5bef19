//! A watch mode in a pseudo-terminal, which util-linux's `script` provides.

use std::io::{BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::timing::{command, median, seconds};

/// A watcher may ignore a save that comes while it is still drawing.
const PAUSE: Duration = Duration::from_millis(500);

pub struct Watch {
    child: Child,
    keys: ChildStdin,
    screen: BufReader<ChildStdout>,
}

impl Watch {
    /// `line` is for the shell. A watcher that never shows what is waited for is ended in time.
    pub fn start(folder: &Path, line: &str) -> Result<Watch> {
        let line = format!("stty cols 100 rows 50; exec timeout --foreground 900 {line}");
        let words = ["script", "--quiet", "--flush", "--command", &line, "/dev/null"];
        let child = command(folder, &words).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.context("cannot run script")?;
        let (keys, screen) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
        Ok(Watch { child, keys, screen: BufReader::new(screen) })
    }

    pub fn wait_for(&mut self, words: &str) -> Result<()> {
        let (mut shown, mut byte) = (Vec::new(), [0]);
        while !shown.ends_with(words.as_bytes()) {
            if self.screen.read(&mut byte)? == 0 {
                bail!("the watcher ended without {words:?}:\n{}", String::from_utf8_lossy(&shown));
            }
            shown.push(byte[0]);
        }
        Ok(())
    }

    pub fn press(&mut self, key: &str) -> Result<()> {
        Ok(self.keys.write_all(key.as_bytes())?)
    }

    /// The median time from a save until the screen shows `verdict`, after one save to warm up.
    pub fn time_saves(
        mut self,
        runs: usize,
        verdict: &str,
        save: impl Fn() -> Result<()>,
    ) -> Result<f64> {
        self.wait_for(verdict)?;
        let mut times = Vec::new();
        for _ in 0..=runs {
            std::thread::sleep(PAUSE);
            times.push(seconds(|| save().and_then(|()| self.wait_for(verdict)))?);
        }
        std::thread::sleep(PAUSE);
        self.press("q")?;
        self.child.wait()?;
        Ok(median(times.split_off(1)))
    }
}
