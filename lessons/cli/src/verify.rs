//! The proof that a lesson's checks tell right answers from wrong ones.

use std::ffi::OsString;
use std::path::Path;
use std::{env, thread};

use anyhow::{Result, bail};

use crate::answers::{self, Answer};
use crate::course::{Course, Lesson};
use crate::process::Limits;
use crate::scratch::Scratch;
use crate::verdict::{self, Reply, Verdict};

const LIMITS: Limits = Limits::Clock { seconds: 120 };
/// Each check is a process, and on a GPU each holds a CUDA context of hundreds of MiB.
const CHECKS_AT_ONCE_ON_A_GPU: usize = 4;

#[derive(clap::Args)]
pub struct Options {
    /// The lessons to verify, such as 03 [default: all]
    lessons: Vec<String>,
    /// How many seeds each answer is checked with
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..=1000))]
    seeds: u64,
    /// Run only the right answers, to save time on a slow device
    #[arg(long)]
    right_only: bool,
    /// Also run clippy on every answer
    #[arg(long)]
    lint: bool,
    /// Also print what each failing answer is told
    #[arg(long)]
    messages: bool,
}

pub fn run(course: &Course, options: &Options) -> Result<bool> {
    let lessons = course.lessons(&options.lessons)?;
    lessons.iter().try_for_each(crate::grade::ensure_gradable)?;
    let answers = lessons.iter().map(answers::of).collect::<Result<Vec<_>>>()?;

    for Answer { path, .. } in answers.iter().flatten().flatten() {
        if let Err(why) = crate::screen::screen(&crate::text::read(path)?) {
            bail!("in grading, {} {why}", path.display());
        }
    }

    // Exercises are independent, so one build tries the n-th answer to each of them.
    let mut scratch = Scratch::new(course);
    for (lesson, answers) in lessons.iter().zip(&answers) {
        for nth in 0..answers.iter().map(Vec::len).max().unwrap_or(0) {
            let batch: Vec<&Answer> =
                answers.iter().map(|list| list.get(nth).unwrap_or(&list[1])).collect();
            scratch.add(&member(lesson, nth), lesson, &batch)?;
        }
    }
    let built = scratch.build(options.lint)?;

    let mut trials = Vec::new();
    for (lesson, answers) in lessons.iter().zip(&answers) {
        for (nth, answer) in answers.iter().flat_map(|list| list.iter().enumerate()) {
            let name = member(lesson, nth);
            if let Some(errors) = built.errors.get(&name) {
                let files: Vec<String> = answers
                    .iter()
                    .filter_map(|list| Some(list.get(nth)?.path.display().to_string()))
                    .collect();
                bail!(
                    "one of these answers does not build cleanly:\n  {}\n\n{errors}",
                    files.join("\n  ")
                );
            }
            let Some(binary) = built.test_binaries.get(&name) else {
                bail!(
                    "{} did not build\n\n{}",
                    lesson.name,
                    built.errors.values().cloned().collect::<String>()
                );
            };
            trials.push((lesson, answer, binary));
        }
    }
    trials.retain(|(_, answer, _)| answer.should_pass || !options.right_only);
    let (mut sound, mut faults) = (0, 0);
    let at_once = if device(env::var_os("VRAMLINGS_DEVICE")) == "sim" {
        thread::available_parallelism().map_or(1, usize::from) * 4
    } else {
        CHECKS_AT_ONCE_ON_A_GPU
    };
    for some in trials.chunks(at_once) {
        let judged = thread::scope(|scope| {
            let threads: Vec<_> = some
                .iter()
                .map(|&(lesson, answer, binary)| {
                    scope.spawn(move || judge(lesson, answer, binary, options))
                })
                .collect();
            threads
                .into_iter()
                .map(|thread| thread.join().expect("judging does not panic"))
                .collect::<Result<Vec<_>>>()
        })?;
        for (is_sound, report) in judged {
            crate::print(&report);
            if is_sound { sound += 1 } else { faults += 1 }
        }
    }
    println!("verify: {sound} answers behave as they should, {faults} do not");
    if faults == 0 && !options.right_only {
        lessons.iter().try_for_each(crate::starters::Starters::save)?;
    }
    Ok(faults == 0)
}

fn member(lesson: &Lesson, nth: usize) -> String {
    format!("{}_{nth}", lesson.name)
}

/// Whether the answer did as it should on every seed, and a report that says so.
fn judge(
    lesson: &Lesson,
    answer: &Answer,
    binary: &Path,
    options: &Options,
) -> Result<(bool, String)> {
    let title = format!("{} {} {}", lesson.name, answer.exercise, answer.label);
    let mut told = None;
    for seed in 0..options.seeds {
        let Reply { verdict, printed, .. } = check(binary, &answer.exercise, seed)?;
        let fault = match (verdict, answer.should_pass) {
            (Verdict::Passed, true) => continue,
            (Verdict::Failed(message), false) => {
                told.get_or_insert(message);
                continue;
            }
            (Verdict::Passed, false) => "passes, but should fail".into(),
            (Verdict::Failed(message), true) => format!("fails, but should pass\n\n{message}\n"),
            (Verdict::Stopped(why), _) => format!("gave no verdict\n\n{why}\n{printed}"),
        };
        return Ok((false, format!("FAULT {title}: with VRAMLINGS_SEED={seed} it {fault}\n")));
    }
    let message = told.filter(|_| options.messages).map(|message| format!("\n{message}\n\n"));
    let verdict = if answer.should_pass { "passes" } else { "fails" };
    Ok((true, format!("ok    {title} {verdict}\n{}", message.unwrap_or_default())))
}

fn check(binary: &Path, exercise: &str, seed: u64) -> Result<Reply> {
    let mut command = verdict::test_command(binary, exercise, LIMITS);
    command
        .env("VRAMLINGS_DEVICE", device(env::var_os("VRAMLINGS_DEVICE")))
        .env("VRAMLINGS_SEED", seed.to_string())
        .env("NO_COLOR", "1")
        .env_remove("CLICOLOR_FORCE")
        // A check finds the lines that it quotes from here, inside the scratch workspace.
        .env("CARGO_MANIFEST_DIR", binary);
    verdict::ask(command, LIMITS)
}

/// `sim`, unless `VRAMLINGS_DEVICE` names another.
fn device(setting: Option<OsString>) -> OsString {
    setting.filter(|name| !name.to_string_lossy().trim().is_empty()).unwrap_or("sim".into())
}

#[test]
fn the_device_is_sim_unless_another_is_named() {
    for (setting, expected) in [(None, "sim"), (Some(" "), "sim"), (Some("cuda"), "cuda")] {
        assert_eq!(device(setting.map(Into::into)), expected);
    }
}
