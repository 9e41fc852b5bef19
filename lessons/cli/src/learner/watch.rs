//! The current exercise, checked on every save.

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Result, ensure};
use colored::Colorize;
use crossterm::cursor::MoveTo;
use crossterm::terminal::{Clear, ClearType};
use vramlings_runner::print;

use super::help;
use super::study::{Study, Task};
use super::terminal::Terminal;

/// Reading a few small files this often works with every editor, on every file system.
const POLL: Duration = Duration::from_millis(20);

enum Wake {
    Key(char),
    Saved(Task),
}

pub fn run(study: &mut Study, name: Option<&str>) -> Result<()> {
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "watching needs a terminal; in a script, use `vramlings check`"
    );
    let (terminal, mut task) = (Terminal::new()?, study.pick(name)?);
    loop {
        let key = study.key(task);
        study.record(|progress| progress.current = Some(key))?;
        let seen: Vec<_> = study
            .tasks()
            .into_iter()
            .filter(|other| other.lesson == task.lesson)
            .map(|other| (other, study.fingerprint(other)))
            .collect();
        draw(study, task, &format!("Checking… {}", "The first check builds the engine.".dimmed()))?;
        let mut verdict = study.check(task)?.text;
        if study.is_done(task) {
            let is_last = study.next_after(task).is_none();
            verdict += if is_last {
                "\n\nThat was the last one. You have finished the course."
            } else {
                "\n\nPress e to read why it works, or n to go on."
            };
        }
        draw(study, task, &verdict)?;

        task = loop {
            let body = match wait(&terminal, study, &seen)? {
                Wake::Key('q') => return Ok(()),
                Wake::Saved(saved) => break saved,
                Wake::Key('n') => break study.next_after(task).unwrap_or(task),
                Wake::Key('c') => break task,
                Wake::Key('h') => format!("{verdict}\n\n{}", help::next_hint(study, task)?),
                Wake::Key('e') => explanation(study, task)?,
                Wake::Key('l') => study.list(),
                Wake::Key(_) => continue,
            };
            draw(study, task, &body)?;
        };
    }
}

/// The chapter's words would give the answer away, so they wait until the exercise is done.
fn explanation(study: &mut Study, task: Task) -> Result<String> {
    let trace = study.trace(task)?;
    let words = help::explanation(study, task).filter(|_| study.is_done(task));
    Ok(format!("{}\n\n{}", trace.trim_end(), words.unwrap_or_default()))
}

fn draw(study: &Study, task: Task, body: &str) -> Result<()> {
    crossterm::execute!(
        io::stdout(),
        Clear(ClearType::All),
        Clear(ClearType::Purge),
        MoveTo(0, 0)
    )?;
    let lesson = study.lesson(task);
    let keys = ["hint", "explain", "next", "check", "list", "quit"]
        .map(|word| format!("{}{}", format!("[{}]", &word[..1]).bold(), &word[1..]));
    print(&format!(
        "{}\n\n{}\n\n{}\nEdit and save {}\n{}\n",
        format!("{} {}", lesson.name, lesson.manifest.title).bold(),
        body.trim_end(),
        study.progress_bar(),
        study.file(task).underline(),
        keys.join("  ")
    ));
    Ok(())
}

/// The terminal is raw only in here, so that Ctrl-C stops a check in the usual way.
fn wait(terminal: &Terminal, study: &Study, seen: &[(Task, Option<String>)]) -> Result<Wake> {
    let keys = terminal.keys()?;
    loop {
        // Some editors remove a file for a moment as they save it.
        let is_saved = |(task, before): &&(Task, Option<String>)| {
            study.fingerprint(*task).is_some_and(|now| Some(now) != *before)
        };
        if let Some(&(task, _)) = seen.iter().find(is_saved) {
            return Ok(Wake::Saved(task));
        }
        if let Some(letter) = keys.next(POLL)? {
            return Ok(Wake::Key(letter));
        }
    }
}
