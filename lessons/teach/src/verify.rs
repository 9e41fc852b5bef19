//! The proof that a lesson's checks tell right answers from wrong ones.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, thread};

use anyhow::{Result, bail};
use vramlings_runner::course::{Course, Lesson};
use vramlings_runner::process::Limits;
use vramlings_runner::verdict::{self, Reply, Verdict};
use vramlings_runner::{print, screen, starters, text};

use crate::answers::{self, Answer};
use crate::parallel;
use crate::scratch::Scratch;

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

pub fn run(options: &Options) -> Result<bool> {
    let course = &Course::find()?;
    let lessons = course.lessons(&options.lessons)?;
    lessons.iter().try_for_each(crate::grade::ensure_gradable)?;
    let answers = lessons.iter().map(answers::of).collect::<Result<Vec<_>>>()?;

    for Answer { path, .. } in answers.iter().flatten().flatten() {
        if let Err(why) = screen::screen(&text::read(path)?) {
            bail!("in grading, {} {why}", path.display());
        }
    }

    let cores = thread::available_parallelism().map_or(1, usize::from);
    let scratch = Scratch::new(course, &lessons)?;
    let mut trials = Vec::new();
    parallel::in_order(
        &batches(&lessons, &answers),
        cores,
        |batch| batch.build(&scratch, options.lint),
        |built| trials.extend(built),
    )?;
    let place = |trial: &Trial| {
        answers.iter().flatten().flatten().position(|answer| std::ptr::eq(answer, trial.answer))
    };
    trials.sort_by_cached_key(place);
    trials.retain(|trial| trial.answer.should_pass || !options.right_only);

    let (mut sound, mut faults) = (0, 0);
    let is_on_sim = device(env::var_os("VRAMLINGS_DEVICE")) == "sim";
    let at_once = if is_on_sim { cores } else { CHECKS_AT_ONCE_ON_A_GPU };
    let tell = |(is_sound, report): (bool, String)| {
        print(&report);
        if is_sound { sound += 1 } else { faults += 1 }
    };
    parallel::in_order(&trials, at_once, |trial| trial.judge(&course.root, options), tell)?;
    println!("verify: {sound} answers behave as they should, {faults} do not");
    if faults == 0 && !options.right_only {
        lessons.iter().try_for_each(starters::Starters::save)?;
    }
    Ok(faults == 0)
}

/// Exercises are independent, so one program tries the n-th answer to each of a lesson's.
struct Batch<'a> {
    /// With its index among those that are verified.
    lesson: (usize, &'a Lesson),
    nth: usize,
    /// For each exercise, all its answers.
    answers: &'a [Vec<Answer>],
}

/// An answer, and a program that has it.
struct Trial<'a> {
    lesson: &'a Lesson,
    answer: &'a Answer,
    program: PathBuf,
}

fn batches<'a>(lessons: &'a [Lesson], answers: &'a [Vec<Vec<Answer>>]) -> Vec<Batch<'a>> {
    let of_lesson = |(lesson, answers): (_, &'a Vec<Vec<Answer>>)| {
        let most = answers.iter().map(Vec::len).max().unwrap_or(0);
        (0..most).map(move |nth| Batch { lesson, nth, answers })
    };
    lessons.iter().enumerate().zip(answers).flat_map(of_lesson).collect()
}

impl<'a> Batch<'a> {
    fn build(&self, scratch: &Scratch, lint: bool) -> Result<Vec<Trial<'a>>> {
        let Batch { lesson: (index, lesson), nth, answers } = *self;
        // An exercise with fewer answers is filled in with its reference.
        let files: Vec<&Answer> = answers.iter().map(|it| it.get(nth).unwrap_or(&it[1])).collect();
        let tried = answers.iter().filter_map(|list| list.get(nth));
        match scratch.build(&format!("{}_{nth}", lesson.name), index, &files, lint)? {
            Ok(program) => {
                Ok(tried.map(|answer| Trial { lesson, answer, program: program.clone() }).collect())
            }
            Err(errors) => {
                let files: Vec<String> = tried.map(|it| it.path.display().to_string()).collect();
                let files = files.join("\n  ");
                bail!("one of these answers does not build cleanly:\n  {files}\n\n{errors}")
            }
        }
    }
}

impl Trial<'_> {
    /// Whether the answer did as it should on every seed, and a report that says so.
    fn judge(&self, root: &Path, options: &Options) -> Result<(bool, String)> {
        let Trial { lesson, answer, .. } = self;
        let title = format!("{} {} {}", lesson.name, answer.exercise, answer.label);
        let mut told = None;
        for seed in 0..options.seeds {
            let Reply { verdict, printed, .. } = self.check(root, seed)?;
            let fault = match (verdict, answer.should_pass) {
                (Verdict::Passed, true) => continue,
                (Verdict::Failed(message), false) => {
                    told.get_or_insert(message);
                    continue;
                }
                (Verdict::Passed, false) => "passes, but should fail".into(),
                (Verdict::Failed(message), true) => {
                    format!("fails, but should pass\n\n{message}\n")
                }
                (Verdict::Stopped(why), _) => format!("gave no verdict\n\n{why}\n{printed}"),
            };
            return Ok((false, format!("FAULT {title}: with VRAMLINGS_SEED={seed} it {fault}\n")));
        }
        let message = told.filter(|_| options.messages).map(|message| format!("\n{message}\n\n"));
        let verdict = if answer.should_pass { "passes" } else { "fails" };
        Ok((true, format!("ok    {title} {verdict}\n{}", message.unwrap_or_default())))
    }

    fn check(&self, root: &Path, seed: u64) -> Result<Reply> {
        let mut command = verdict::command(&self.program, &self.answer.exercise, LIMITS);
        command
            .env("VRAMLINGS_DEVICE", device(env::var_os("VRAMLINGS_DEVICE")))
            .env("VRAMLINGS_SEED", seed.to_string())
            .env("NO_COLOR", "1")
            .env_remove("CLICOLOR_FORCE")
            // A check looks for the lines that it quotes in the copy, and then in the course.
            .env("CARGO_MANIFEST_DIR", &self.program)
            .current_dir(root);
        verdict::ask(command, LIMITS)
    }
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
