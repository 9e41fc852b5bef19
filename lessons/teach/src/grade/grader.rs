//! Checks every submitted file. Files that are the same are built once.
//!
//! The first pass runs many jobs at once with a third of the time, and keeps only sure outcomes. The
//! second takes what is left, one file at a time. So one student's code cannot slow or starve
//! another's into a failure, and endless loops use up no time until the rest is graded.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use rayon::ThreadPoolBuilder;
use rayon::iter::{ParallelBridge, ParallelIterator};
use vramlings_runner::build::Rejection;
use vramlings_runner::check::Outcome;
use vramlings_runner::confine;
use vramlings_runner::process::Limits;
use vramlings_runner::store::digest;
use vramlings_runner::toolchain::Toolchain;

use super::assignment::Assignment;
use super::control::Control;
use super::pass::Pass;
use super::report::Report;
use super::saved::Saved;
use super::scratch::Scratch;
use super::work::{Answer, Submission, Work};

#[derive(clap::Args)]
pub struct Settings {
    /// The processor time that one check may take
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=3600))]
    time_limit: u32,
    /// The host memory that one check may take
    #[arg(long, value_name = "MIB", default_value_t = 2048)]
    #[arg(value_parser = clap::value_parser!(u32).range(128..))]
    memory_limit: u32,
    /// How many builds or checks run at once [default: one for each core]
    #[arg(long)]
    jobs: Option<NonZeroUsize>,
    /// Run every check again, even if an earlier run has its outcome
    #[arg(long)]
    fresh: bool,
    /// Let students' code do all that you can, on a system that cannot confine it
    #[arg(long)]
    unconfined: bool,
}

impl Settings {
    pub fn ensure_confinement(&self) -> Result<()> {
        let possible = if self.unconfined { Ok(()) } else { confine::ensure_possible() };
        possible.map_err(|why| {
            anyhow::anyhow!(
                "students' code cannot be confined here: {why:#}\nGrade on Linux with seccomp, or \
                 pass --unconfined to let that code read and change your files."
            )
        })
    }

    fn pass<'a>(&self, toolchain: &'a Toolchain, scratch: &'a Scratch, divisor: u32) -> Pass<'a> {
        let limits = |seconds: u32, memory_mib| Limits::Student {
            seconds: seconds.div_ceil(divisor),
            memory_mib,
            is_confined: !self.unconfined,
        };
        Pass {
            toolchain,
            scratch: scratch.folder(),
            build_limits: limits((3 * self.time_limit).max(10), 4096),
            check_limits: limits(self.time_limit, self.memory_limit),
        }
    }
}

/// One file, and the seeds that it has yet to be checked with.
struct Task<'a> {
    /// An index into the assignment's exercises.
    exercise: usize,
    answer: &'a Answer,
    seeds: BTreeSet<u64>,
}

/// By an exercise's index, a file's digest and a seed.
type Outcomes = HashMap<(usize, String, u64), Outcome>;

/// Gets the reports so far, whenever there is a new outcome.
pub type Observer<'a> = &'a (dyn Fn(Vec<Report>) -> Result<()> + Sync);

struct Grader<'a> {
    assignment: &'a Assignment,
    submissions: &'a [Submission],
    /// For each lesson, a digest of its checks, the libraries and the limits.
    versions: Vec<String>,
    saved: Saved,
    outcomes: Mutex<Outcomes>,
    progress: ProgressBar,
    observer: Option<Observer<'a>>,
}

/// A report for each submission, in their order. It fails if the machine does.
pub fn grade(
    assignment: &Assignment,
    submissions: &[Submission],
    toolchain: &Toolchain,
    scratch: &Scratch,
    settings: &Settings,
    observer: Option<Observer>,
) -> Result<Vec<Report>> {
    let [first, second] = [3, 1].map(|divisor| settings.pass(toolchain, scratch, divisor));
    let template = "{wide_bar} {pos}/{len} checks, {eta} left";
    let mut grader = Grader {
        assignment,
        submissions,
        versions: Vec::new(),
        saved: Saved { folder: scratch.outcomes.clone() },
        outcomes: Mutex::default(),
        progress: ProgressBar::no_length().with_style(ProgressStyle::with_template(template)?),
        observer,
    };
    for lesson in &assignment.lessons {
        let setting = format!("{} {:?}", env!("CARGO_PKG_VERSION"), second.check_limits);
        let (texts, sources) =
            ([&setting, &lesson.name, &toolchain.stamp(lesson)], lesson.sources()?);
        let code = sources.iter().flat_map(|(name, bytes)| [name.as_bytes(), bytes]);
        grader.versions.push(digest(texts.map(String::as_bytes).into_iter().chain(code)));
    }
    if !settings.fresh {
        grader.take_up_saved();
    }

    let (tasks, mut control) = (grader.plan(), Control::new(assignment, second));
    let checks: usize = tasks.iter().map(|task| task.seeds.len()).sum();
    eprintln!("{checks} checks to run, {} known from an earlier run", grader.outcomes().len());
    grader.progress.set_length(checks as u64);
    grader.tell(&grader.outcomes())?;
    if let Some(task) = tasks.first() {
        control.ensure_a_build(task.exercise)?;
    }
    let pool = ThreadPoolBuilder::new().num_threads(settings.jobs.map_or(0, NonZeroUsize::get));
    // Another job may have caused an error here. One that lasts ends the second pass.
    let attempt = |task| drop(grader.attempt(task, first));
    pool.build()?.install(|| tasks.iter().par_bridge().for_each(attempt));
    let result =
        grader.plan().iter().try_for_each(|task| grader.settle(task, second, &mut control));
    grader.progress.finish_and_clear();
    result.map(|()| grader.reports(&grader.outcomes()))
}

impl<'a> Grader<'a> {
    fn outcomes(&self) -> MutexGuard<'_, Outcomes> {
        self.outcomes.lock().expect("no worker has panicked")
    }

    fn reports(&self, outcomes: &Outcomes) -> Vec<Report> {
        let report = |submission: &Submission| {
            Report::new(submission, self.assignment, |exercise, answer| {
                outcomes.get(&(exercise, answer.digest.clone(), submission.seed)).cloned()
            })
        };
        self.submissions.iter().map(report).collect()
    }

    fn tell(&self, outcomes: &Outcomes) -> Result<()> {
        self.observer.map_or(Ok(()), |observer| observer(self.reports(outcomes)))
    }

    /// All that an outcome depends on.
    fn saved_as(&self, task: &Task, seed: u64) -> String {
        let exercise = &self.assignment.exercises[task.exercise];
        let version = &self.versions[exercise.lesson];
        digest([version, &exercise.name.exercise, &task.answer.digest, &seed.to_string()])
    }

    fn take_up_saved(&self) {
        for task in self.plan() {
            for &seed in &task.seeds {
                let key = (task.exercise, task.answer.digest.clone(), seed);
                self.outcomes()
                    .extend(self.saved.get(&self.saved_as(&task, seed)).map(|it| (key, it)));
            }
        }
    }

    fn record(&self, task: &Task, seed: u64, outcome: Outcome) -> Result<()> {
        self.saved.put(&self.saved_as(task, seed), &outcome)?;
        let mut outcomes = self.outcomes();
        outcomes.insert((task.exercise, task.answer.digest.clone(), seed), outcome);
        self.progress.inc(1);
        self.tell(&outcomes)
    }

    fn record_for_all(&self, task: &Task, outcome: Outcome) -> Result<()> {
        task.seeds.iter().try_for_each(|&seed| self.record(task, seed, outcome.clone()))
    }

    /// The checks that have no outcome yet.
    fn plan(&self) -> Vec<Task<'a>> {
        let (outcomes, mut tasks) = (self.outcomes(), BTreeMap::new());
        for Submission { work, seed, .. } in self.submissions {
            for (exercise, work) in work.iter().enumerate() {
                if let Work::Answer(answer) = work
                    && !outcomes.contains_key(&(exercise, answer.digest.clone(), *seed))
                {
                    let task = Task { exercise, answer, seeds: BTreeSet::new() };
                    tasks.entry((exercise, &answer.digest)).or_insert(task).seeds.insert(*seed);
                }
            }
        }
        tasks.into_values().collect()
    }

    /// Records only what no other job can have caused.
    fn attempt(&self, task: &Task, pass: Pass) -> Result<()> {
        match pass.build(self.assignment, task.exercise, task.answer)? {
            Ok(built) => {
                for &seed in &task.seeds {
                    match built.check(seed) {
                        Outcome::Stopped(_) => break,
                        outcome => self.record(task, seed, outcome)?,
                    }
                }
                Ok(())
            }
            Err(Rejection::OfTheAnswer(why)) => self.record_for_all(task, Outcome::NotBuilt(why)),
            Err(_) => Ok(()),
        }
    }

    /// Gives a file its outcomes, or finds that the machine is at fault.
    fn settle(&self, task: &Task, pass: Pass, control: &mut Control) -> Result<()> {
        let built = match pass.build(self.assignment, task.exercise, task.answer)? {
            Ok(built) => built,
            Err(rejection) => {
                control.ensure_a_build(task.exercise)?;
                return self.record_for_all(task, rejection.into());
            }
        };
        for &seed in &task.seeds {
            let outcome = built.check(seed);
            if let Outcome::Stopped(_) = outcome {
                control.ensure_a_verdict(task.exercise, seed)?;
            }
            self.record(task, seed, outcome)?;
        }
        Ok(())
    }
}
