//! Starting, limiting and stopping a process that may loop, flood its output or eat memory.

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use wait_timeout::ChildExt;

const MAX_OUTPUT_MIB: usize = 64;
/// This much is kept of each end of an output.
const KEPT_BYTES: usize = 32 << 10;
/// Processor time does not depend on how busy the machine is, so it is the real limit. The clock
/// only stops a process that sleeps, and gets this many times as long.
const CLOCK_ALLOWANCE: u32 = 6;
const SIGKILL: i32 = 9;
const SIGXCPU: i32 = 24;

#[derive(Clone, Copy, Debug)]
pub enum Limits {
    /// For the user's own code. It may open a GPU, whose driver maps far more memory than it uses.
    Clock { seconds: u32 },
    /// For a student's code: processor time and memory, where the system can limit them.
    Resources { seconds: u32, memory_mib: u32 },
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
    /// The shell's `ulimit` sets the limits, which takes no `unsafe` code here.
    pub fn command(self, program: &OsStr) -> Command {
        match self {
            Limits::Resources { seconds, memory_mib } if cfg!(unix) => {
                let mut command = Command::new("/bin/sh");
                command.arg("-c").arg(script(seconds, memory_mib)).arg(program);
                command
            }
            _ => Command::new(program),
        }
    }

    /// Runs what [`command`](Self::command) made, with `input` on its standard input.
    pub fn run(self, mut command: Command, input: &str) -> Result<Finished> {
        let (reader, writer) = std::io::pipe()?;
        command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
        let mut child =
            command.spawn().with_context(|| format!("cannot run {:?}", command.get_program()))?;
        // The reader sees the end only once the command's own ends of the pipe are closed.
        drop(command);
        let output = thread::spawn(|| ends_of(reader));
        // A process that has ended already cannot be written to, and its status will say so.
        let _ = child.stdin.take().context("no pipe")?.write_all(input.as_bytes());

        let (seconds, allowance, memory) = match self {
            Limits::Clock { seconds } => (seconds, 1, "more memory than the host has".into()),
            Limits::Resources { seconds, memory_mib } => (
                seconds,
                CLOCK_ALLOWANCE,
                format!("more than {memory_mib} MiB of the host's memory"),
            ),
        };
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
            Some(text) if !succeeded && text.contains("overflowed its stack") => {
                Some("overflowed its stack".into())
            }
            _ => None,
        };
        let was_killed = status.and_then(signal) == Some(SIGKILL);
        Ok(Finished { succeeded, output: output.unwrap_or_default(), overrun, was_killed })
    }
}

/// macOS refuses `ulimit -d`, and its complaint must not head the program's own output.
fn script(seconds: u32, memory_mib: u32) -> String {
    let memory_kib = u64::from(memory_mib) * 1024;
    format!(
        "ulimit -c 0; ulimit -S -t {seconds}; ulimit -d {memory_kib} 2>/dev/null; \
         ulimit -f 1048576; exec \"$0\" \"$@\""
    )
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
        let long = b"start".chain(repeat(b'.').take(1 << 20)).chain(&b"end"[..]);
        let kept = ends_of(long).unwrap();
        assert!(kept.starts_with("start") && kept.ends_with("end") && kept.len() < 1 << 18);
        assert_eq!(ends_of(repeat(b'.')), None);
    }

    #[cfg(unix)]
    #[test]
    fn a_shell_that_refuses_the_memory_limit_adds_nothing_to_the_output() {
        let refusing = "ulimit() { [ $1 != -d ] || { echo cannot modify limit >&2; false; }; }; ";
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(refusing.to_string() + &script(10, 256)).args(["echo", "own"]);
        let finished = Limits::Clock { seconds: 60 }.run(command, "").unwrap();
        assert_eq!((finished.succeeded, finished.output.as_str()), (true, "own\n"));
    }

    #[cfg(unix)]
    #[test]
    fn a_kill_from_outside_is_told_from_a_limit() {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "kill -KILL $$"]);
        let finished = Limits::Clock { seconds: 60 }.run(command, "").unwrap();
        assert!(finished.was_killed && finished.overrun.is_none());
    }

    #[cfg(unix)]
    #[test]
    fn the_clock_stops_a_process_that_sleeps() {
        let limits = Limits::Clock { seconds: 1 };
        let mut command = limits.command("sleep".as_ref());
        command.arg("600");
        assert_eq!(limits.run(command, "").unwrap().overrun.unwrap(), "ran for more than 1 s");
    }
}
