//! Starting, limiting and stopping a process that may loop, flood its output or eat memory.

use std::io::{Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use wait_timeout::ChildExt;

use crate::confine::{self, Access};

const MAX_OUTPUT_MIB: usize = 64;
/// This much is kept of each end of an output. The compiler's errors are long as JSON.
const KEPT_BYTES: usize = 256 << 10;
/// Processor time does not depend on how busy the machine is, so it is the real limit. The clock
/// only stops a process that sleeps, and gets this many times as long.
const CLOCK_ALLOWANCE: u32 = 6;
const SIGKILL: i32 = 9;
const SIGSEGV: i32 = 11;
const SIGXCPU: i32 = 24;

#[derive(Clone, Copy, Debug)]
pub enum Limits {
    /// For the user's own code. It may open a GPU, whose driver maps far more memory than it uses.
    Own { seconds: u32 },
    /// For a student's code: processor time and memory, where the system can limit them.
    Student { seconds: u32, memory_mib: u32, is_confined: bool },
}

pub struct Finished {
    pub succeeded: bool,
    /// Standard output and standard error together, in the order of writing.
    pub output: String,
    /// The limit that it broke, in words that follow "it".
    pub overrun: Option<String>,
    /// By something other than a limit.
    pub was_killed: bool,
}

impl Limits {
    pub fn are_for_a_student(self) -> bool {
        matches!(self, Limits::Student { .. })
    }

    /// With `input` on its standard input. `access` counts only if it is confined.
    pub(crate) fn run(self, command: Command, input: &str, access: &Access) -> Result<Finished> {
        self.supervise(command, input, |command| match self {
            Limits::Student { is_confined: true, .. } => confine::spawn(command, access),
            _ => Ok(command.spawn()?),
        })
    }

    fn supervise(
        self,
        mut command: Command,
        input: &str,
        spawn: impl FnOnce(&mut Command) -> Result<Child>,
    ) -> Result<Finished> {
        let (reader, writer) = std::io::pipe()?;
        command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
        let spawned = spawn(&mut command);
        let mut child =
            spawned.with_context(|| format!("cannot run {:?}", command.get_program()))?;
        // The reader sees the end only once the command's own ends of the pipe are closed.
        drop(command);
        let (seconds, allowance, memory) = match self {
            Limits::Own { seconds } => (seconds, 1, "more memory than the host has".into()),
            Limits::Student { seconds, memory_mib, .. } => {
                confine::limit(&child, seconds, memory_mib).inspect_err(|_| drop(child.kill()))?;
                (
                    seconds,
                    CLOCK_ALLOWANCE,
                    format!("more than {memory_mib} MiB of the host's memory"),
                )
            }
        };
        let output = thread::spawn(|| ends_of(reader));
        let (mut pipe, input) = (child.stdin.take().context("no pipe")?, input.to_owned());
        // A process that has ended already cannot be written to, and its status will say so.
        thread::spawn(move || pipe.write_all(input.as_bytes()));

        let status = child.wait_timeout(Duration::from_secs(seconds.into()) * allowance)?;
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        let output = output.join().ok().flatten();
        let succeeded = status.is_some_and(|status| status.success());
        let overrun = match &output {
            None => Some(format!("printed more than {MAX_OUTPUT_MIB} MiB")),
            _ if status.is_none_or(|status| signal(status) == Some(SIGXCPU)) => {
                Some(format!("ran for more than {seconds} s"))
            }
            Some(text) if !succeeded && text.contains("memory allocation of") => {
                Some(format!("needed {memory}"))
            }
            // Under Landlock, Rust cannot look up where its stack ends, and so does not say this.
            Some(text)
                if !succeeded && text.contains("overflowed its stack")
                    || status.and_then(signal) == Some(SIGSEGV) =>
            {
                Some("overflowed its stack".into())
            }
            _ => None,
        };
        let was_killed = status.and_then(signal) == Some(SIGKILL);
        Ok(Finished { succeeded, output: output.unwrap_or_default(), overrun, was_killed })
    }
}

#[cfg(unix)]
fn signal(status: ExitStatus) -> Option<i32> {
    std::os::unix::process::ExitStatusExt::signal(&status)
}

#[cfg(not(unix))]
fn signal(_: ExitStatus) -> Option<i32> {
    None
}

/// The start and the end of an output. `None` for a flood, whose pipe is then closed.
fn ends_of(mut pipe: impl Read) -> Option<String> {
    let (mut kept, mut chunk, mut total) = (Vec::new(), vec![0; KEPT_BYTES], 0);
    while let Ok(count @ 1..) = pipe.read(&mut chunk) {
        total += count;
        if total > MAX_OUTPUT_MIB << 20 {
            return None;
        }
        kept.extend_from_slice(&chunk[..count]);
        if kept.len() > 4 * KEPT_BYTES {
            kept.drain(KEPT_BYTES..kept.len() - KEPT_BYTES);
        }
    }
    Some(String::from_utf8_lossy(&kept).into())
}

#[cfg(test)]
mod tests {
    use std::io::repeat;

    use super::*;

    #[test]
    fn a_long_output_keeps_its_ends_and_an_endless_one_is_cut_off() {
        let long = b"start".chain(repeat(b'.').take(1 << 23)).chain(&b"end"[..]);
        let kept = ends_of(long).unwrap();
        assert!(kept.starts_with("start") && kept.ends_with("end") && kept.len() < 1 << 21);
        assert_eq!(ends_of(repeat(b'.')), None);
    }

    #[cfg(unix)]
    fn run(script: &str, seconds: u32) -> Finished {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]);
        Limits::Own { seconds }.supervise(command, "", |it| Ok(it.spawn()?)).unwrap()
    }

    #[cfg(unix)]
    #[test]
    fn a_kill_from_outside_is_told_from_a_limit() {
        let finished = run("kill -KILL $$", 60);
        assert!(finished.was_killed && finished.overrun.is_none());
    }

    #[cfg(unix)]
    #[test]
    fn the_clock_stops_a_process_that_sleeps() {
        assert_eq!(run("exec sleep 600", 1).overrun.unwrap(), "ran for more than 1 s");
    }
}
