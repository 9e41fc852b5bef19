//! Checks every submitted file with as few builds as it can.
//!
//! Files that are the same are built once. A program holds one file for each of a lesson's
//! exercises, and each check is a process of its own.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};

use super::program::{self, Recipe};
use super::report::Report;
use super::saved::{Saved, digest};
use super::screen::Company;
use super::submission::{Answer, Submission};
use super::toolchain::Toolchain;
use crate::course::{Course, Lesson};
use crate::process::Limits;
use crate::verdict::Verdict;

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
}

/// One file, and the seeds that it has yet to be checked with.
struct Task<'a> {
    exercise: &'a str,
    answer: &'a Answer,
    seeds: BTreeSet<u64>,
}

/// The files of one program, and the index of their lesson.
type Batch<'a> = (usize, Vec<Task<'a>>);

struct Grader<'a> {
    recipes: Vec<Recipe<'a>>,
    /// For each lesson, a digest of its checks, its libraries and the limits.
    versions: Vec<String>,
    limits: Limits,
    saved: Saved,
    outcomes: Mutex<HashMap<String, Verdict>>,
    progress: ProgressBar,
}

/// A report for each submission, in their order.
pub fn grade(
    course: &Course,
    lessons: &[Lesson],
    submissions: &[Submission],
    settings: &Settings,
) -> Result<Vec<Report>> {
    let toolchain = Toolchain::prepare(course, lessons)?;
    let scratch = course.target().join("grade");
    std::fs::create_dir_all(&scratch)
        .with_context(|| format!("cannot make {}", scratch.display()))?;
    let limits =
        Limits::Resources { seconds: settings.time_limit, memory_mib: settings.memory_limit };
    let mut grader = Grader {
        recipes: Vec::new(),
        versions: Vec::new(),
        limits,
        saved: Saved { folder: scratch.join("outcomes") },
        outcomes: Mutex::default(),
        progress: ProgressBar::no_length(),
    };
    for (index, lesson) in lessons.iter().enumerate() {
        program::ensure_gradable(lesson)?;
        let sources = program::sources(lesson)?;
        let setting = format!("{} {limits:?}", env!("CARGO_PKG_VERSION"));
        let texts = [&setting, &lesson.name, &toolchain.stamps[index]].map(String::as_bytes);
        let code = sources.iter().flat_map(|(name, bytes)| [name.as_bytes(), bytes]);
        grader.versions.push(digest(texts.into_iter().chain(code)));
        let (edition, libraries) = (&toolchain.edition, &toolchain.arguments[index]);
        let limits =
            Limits::Resources { seconds: (3 * settings.time_limit).max(10), memory_mib: 4096 };
        grader.recipes.push(Recipe {
            lesson,
            sources,
            edition,
            libraries,
            scratch: &scratch,
            limits,
        });
    }

    let batches = grader.plan(submissions, settings.fresh);
    let jobs = settings.jobs.or(thread::available_parallelism().ok());
    grader.work_through(batches, jobs.map_or(1, NonZeroUsize::get))?;

    let outcomes = grader.outcomes.lock().expect("no worker has panicked");
    let report = |submission: &Submission| {
        Report::new(submission, lessons, |lesson, exercise, answer| {
            outcomes[&grader.key(lesson, exercise, answer, submission.seed)].clone()
        })
    };
    Ok(submissions.iter().map(report).collect())
}

impl<'a> Grader<'a> {
    fn key(&self, lesson: usize, exercise: &str, answer: &Answer, seed: u64) -> String {
        digest([&self.versions[lesson], exercise, &answer.digest, &seed.to_string()])
    }

    /// Takes up the saved outcomes, and shares the other checks out among programs.
    fn plan(&self, submissions: &'a [Submission], fresh: bool) -> Vec<Batch<'a>> {
        let mut outcomes = self.outcomes.lock().expect("no worker has started");
        let mut batches = Vec::new();
        for (lesson, recipe) in self.recipes.iter().enumerate() {
            let mut shared: Vec<Vec<Task>> = Vec::new();
            for (at, exercise) in recipe.lesson.manifest.exercises.iter().enumerate() {
                let (exercise, mut tasks) = (exercise.name.as_str(), BTreeMap::new());
                for Submission { answers, seed, .. } in submissions {
                    let Ok(answer) = &answers[lesson][at] else { continue };
                    let key = self.key(lesson, exercise, answer, *seed);
                    if !fresh && let Some(outcome) = self.saved.get(&key) {
                        outcomes.insert(key, outcome);
                    } else {
                        let task = Task { exercise, answer, seeds: BTreeSet::new() };
                        tasks.entry(&answer.digest).or_insert(task).seeds.insert(*seed);
                    }
                }
                let (alone, sociable): (Vec<Task>, Vec<Task>) =
                    tasks.into_values().partition(|task| task.answer.company == Company::Alone);
                batches.extend(alone.into_iter().map(|task| (lesson, vec![task])));
                shared.resize_with(shared.len().max(sociable.len()), Vec::new);
                shared.iter_mut().zip(sociable).for_each(|(batch, task)| batch.push(task));
            }
            batches.extend(shared.into_iter().map(|tasks| (lesson, tasks)));
        }
        let tasks = batches.iter().flat_map(|(_, tasks)| tasks);
        let checks: usize = tasks.map(|task| task.seeds.len()).sum();
        eprintln!("{checks} checks to run, {} known from an earlier run", outcomes.len());
        self.progress.set_length(checks as u64);
        batches
    }

    fn work_through(&self, batches: Vec<Batch>, jobs: usize) -> Result<()> {
        let template = "{wide_bar} {pos}/{len} checks, {eta} left";
        self.progress.set_style(ProgressStyle::with_template(template)?);
        let (workers, queue) = (jobs.min(batches.len()), Mutex::new(batches.into_iter()));
        let queue = || queue.lock().expect("nothing panics while it has the queue");
        let next = || queue().next();
        let work = || {
            let mut batches = std::iter::from_fn(next);
            let result = batches.try_for_each(|(lesson, tasks)| self.run(lesson, tasks));
            // After an error, this stops the other workers too.
            queue().by_ref().for_each(drop);
            result
        };
        let result = thread::scope(|scope| {
            let workers: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
        });
        self.progress.finish_and_clear();
        result
    }

    /// A file is said not to compile only once it has failed to compile alone.
    fn run(&self, lesson: usize, tasks: Vec<Task>) -> Result<()> {
        let recipe = &self.recipes[lesson];
        let answers: Vec<_> =
            tasks.iter().map(|task| (task.exercise, &*task.answer.text)).collect();
        match (recipe.build(&answers)?, tasks.as_slice()) {
            (Ok(program), tasks) => tasks.iter().try_for_each(|task| {
                self.record(lesson, task, |seed| program.check(task.exercise, seed, self.limits))
            }),
            (Err(rejection), [task]) => {
                if !rejection.mentions(task.exercise)
                    && let Err(own) = recipe.build(&[])?
                {
                    let name = &recipe.lesson.name;
                    bail!("{name} does not build, even with no submitted file:\n{}", own.errors);
                }
                self.record(lesson, task, |_| Ok(rejection.outcome(task.exercise)))
            }
            (Err(rejection), tasks_seen) => {
                let names_none = !tasks_seen.iter().any(|task| rejection.mentions(task.exercise));
                let (suspects, others): (Vec<Task>, Vec<Task>) = tasks
                    .into_iter()
                    .partition(|task| names_none || rejection.mentions(task.exercise));
                let groups = suspects.into_iter().map(|task| vec![task]).chain([others]);
                groups
                    .filter(|group| !group.is_empty())
                    .try_for_each(|group| self.run(lesson, group))
            }
        }
    }

    fn record(
        &self,
        lesson: usize,
        task: &Task,
        outcome_with: impl Fn(u64) -> Result<Verdict>,
    ) -> Result<()> {
        for &seed in &task.seeds {
            let key = self.key(lesson, task.exercise, task.answer, seed);
            let outcome = outcome_with(seed)?;
            self.saved.put(&key, &outcome)?;
            self.outcomes.lock().expect("no worker has panicked").insert(key, outcome);
            self.progress.inc(1);
        }
        Ok(())
    }
}
