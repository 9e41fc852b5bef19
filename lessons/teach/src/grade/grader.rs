//! Checks every submitted file with as few builds as it can.
//!
//! Files that are the same are built once. A program holds one file for each of a lesson's
//! exercises, and each check is a process of its own.
//!
//! The first pass runs many jobs at once with a third of the time, and keeps only sure verdicts. The
//! second takes what is left, one file at a time. So one student's code cannot slow or starve
//! another's into a failure, and endless loops use up no time until the rest is graded.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard};
use std::thread;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use vramlings_runner::process::Limits;
use vramlings_runner::screen::Company;
use vramlings_runner::verdict::Verdict;

use super::assignment::Assignment;
use super::control;
use super::program::{self, Program, Recipe, Rejection};
use super::report::Report;
use super::saved::{Saved, digest};
use super::scratch::Scratch;
use super::toolchain::Toolchain;
use super::work::{Answer, Submission, Work};
use crate::parallel;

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

/// The limits of one pass.
#[derive(Clone, Copy)]
struct Pass {
    build: Limits,
    check: Limits,
}

impl Settings {
    fn with_time_divided_by(&self, divisor: u32) -> Pass {
        let limits = |seconds: u32, memory_mib| Limits::Resources {
            seconds: seconds.div_ceil(divisor),
            memory_mib,
        };
        Pass {
            build: limits((3 * self.time_limit).max(10), 4096),
            check: limits(self.time_limit, self.memory_limit),
        }
    }
}

/// One file, and the seeds that it has yet to be checked with.
#[derive(Clone)]
struct Task<'a> {
    /// An index into the assignment's exercises.
    exercise: usize,
    name: &'a str,
    answer: &'a Answer,
    seeds: BTreeSet<u64>,
}

/// The files of one program, and the index of their lesson.
type Batch<'a> = (usize, Vec<Task<'a>>);

/// By an exercise's index, a file's digest and a seed.
type Verdicts = HashMap<(usize, String, u64), Verdict>;

/// Gets the reports so far, whenever there is a new verdict.
pub type Observer<'a> = &'a (dyn Fn(Vec<Report>) -> Result<()> + Sync);

struct Grader<'a> {
    assignment: &'a Assignment,
    submissions: &'a [Submission],
    recipes: Vec<Recipe<'a>>,
    /// For each lesson, a digest of its checks, its libraries and the limits.
    versions: Vec<String>,
    saved: Saved,
    verdicts: Mutex<Verdicts>,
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
    let (first, second) = (settings.with_time_divided_by(3), settings.with_time_divided_by(1));
    let template = "{wide_bar} {pos}/{len} checks, {eta} left";
    let mut grader = Grader {
        assignment,
        submissions,
        recipes: Vec::new(),
        versions: Vec::new(),
        saved: Saved { folder: scratch.outcomes.clone() },
        verdicts: Mutex::default(),
        progress: ProgressBar::no_length().with_style(ProgressStyle::with_template(template)?),
        observer,
    };
    for (index, lesson) in assignment.lessons.iter().enumerate() {
        program::ensure_gradable(lesson)?;
        let sources = program::sources(lesson)?;
        let setting = format!("{} {:?}", env!("CARGO_PKG_VERSION"), second.check);
        let texts = [&setting, &lesson.name, &toolchain.stamps[index]].map(String::as_bytes);
        let code = sources.iter().flat_map(|(name, bytes)| [name.as_bytes(), bytes]);
        grader.versions.push(digest(texts.into_iter().chain(code)));
        let (edition, libraries) = (&toolchain.edition, &toolchain.arguments[index]);
        let scratch = scratch.folder();
        grader.recipes.push(Recipe { lesson, sources, edition, libraries, scratch });
    }
    if !settings.fresh {
        grader.take_up_saved();
    }

    let batches = grader.plan();
    let tasks = batches.iter().flat_map(|(_, tasks)| tasks);
    let checks: usize = tasks.map(|task| task.seeds.len()).sum();
    eprintln!("{checks} checks to run, {} known from an earlier run", grader.verdicts().len());
    grader.progress.set_length(checks as u64);
    grader.tell(&grader.verdicts())?;
    if let Some((lesson, _)) = batches.first() {
        control::ensure_the_compiler_works(&grader.recipes[*lesson], second.build)?;
    }
    let jobs = settings.jobs.or(thread::available_parallelism().ok());
    grader.first_pass(&batches, jobs.map_or(1, NonZeroUsize::get), first)?;
    let result = grader.second_pass(second);
    grader.progress.finish_and_clear();
    result.map(|()| grader.reports(&grader.verdicts()))
}

impl<'a> Grader<'a> {
    fn verdicts(&self) -> MutexGuard<'_, Verdicts> {
        self.verdicts.lock().expect("no worker has panicked")
    }

    fn reports(&self, verdicts: &Verdicts) -> Vec<Report> {
        let report = |submission: &Submission| {
            Report::new(submission, self.assignment, |exercise, answer| {
                verdicts.get(&(exercise, answer.digest.clone(), submission.seed)).cloned()
            })
        };
        self.submissions.iter().map(report).collect()
    }

    fn tell(&self, verdicts: &Verdicts) -> Result<()> {
        self.observer.map_or(Ok(()), |observer| observer(self.reports(verdicts)))
    }

    /// All that a verdict depends on.
    fn saved_as(&self, task: &Task, seed: u64) -> String {
        let version = &self.versions[self.assignment.exercises[task.exercise].lesson];
        digest([version, task.name, &task.answer.digest, &seed.to_string()])
    }

    fn take_up_saved(&self) {
        for task in self.plan().iter().flat_map(|(_, tasks)| tasks) {
            for &seed in &task.seeds {
                if let Some(verdict) = self.saved.get(&self.saved_as(task, seed)) {
                    self.verdicts()
                        .insert((task.exercise, task.answer.digest.clone(), seed), verdict);
                }
            }
        }
    }

    fn record(&self, task: &Task, seed: u64, verdict: Verdict) -> Result<()> {
        self.saved.put(&self.saved_as(task, seed), &verdict)?;
        let mut verdicts = self.verdicts();
        verdicts.insert((task.exercise, task.answer.digest.clone(), seed), verdict);
        self.progress.inc(1);
        self.tell(&verdicts)
    }

    /// Shares the checks that have no verdict yet out among programs.
    fn plan(&self) -> Vec<Batch<'a>> {
        let (verdicts, mut batches) = (self.verdicts(), Vec::new());
        let mut shared: Vec<Vec<Vec<Task>>> = vec![Vec::new(); self.recipes.len()];
        for (exercise, about) in self.assignment.exercises.iter().enumerate() {
            let (name, mut tasks) = (about.name.exercise.as_str(), BTreeMap::new());
            for Submission { work, seed, .. } in self.submissions {
                if let Work::Answer(answer) = &work[exercise]
                    && !verdicts.contains_key(&(exercise, answer.digest.clone(), *seed))
                {
                    let task = Task { exercise, name, answer, seeds: BTreeSet::new() };
                    tasks.entry(&answer.digest).or_insert(task).seeds.insert(*seed);
                }
            }
            let (alone, sociable): (Vec<Task>, Vec<Task>) =
                tasks.into_values().partition(|task| task.answer.company == Company::Alone);
            batches.extend(alone.into_iter().map(|task| (about.lesson, vec![task])));
            let shared = &mut shared[about.lesson];
            shared.resize_with(shared.len().max(sociable.len()), Vec::new);
            shared.iter_mut().zip(sociable).for_each(|(batch, task)| batch.push(task));
        }
        for (lesson, shared) in shared.into_iter().enumerate() {
            batches.extend(shared.into_iter().map(|tasks| (lesson, tasks)));
        }
        batches.sort_by_key(|(lesson, _)| *lesson);
        batches
    }

    fn first_pass(&self, batches: &[Batch], jobs: usize, limits: Pass) -> Result<()> {
        // Another job may have caused an error here. One that lasts ends the second pass.
        let work = |(lesson, tasks): &Batch| {
            Ok(self.try_together(&self.recipes[*lesson], tasks.clone(), limits))
        };
        parallel::in_order(batches, jobs.min(batches.len()), work, drop)
    }

    /// A file is said not to compile only once it has failed to compile alone.
    fn try_together(&self, recipe: &Recipe, tasks: Vec<Task>, limits: Pass) -> Result<()> {
        match (build(recipe, &tasks, limits)?, &tasks[..]) {
            (Ok(program), _) => {
                for task in &tasks {
                    for &seed in &task.seeds {
                        match program.check(task.name, seed, limits.check)? {
                            Verdict::Stopped(_) => break,
                            verdict => self.record(task, seed, verdict)?,
                        }
                    }
                }
            }
            (Err(rejection), [task]) if rejection.is_the_students() => {
                self.record_for_all(task, &rejection.verdict(task.name))?;
            }
            (Err(_), [_]) => {}
            (Err(rejection), _) => {
                let names_none = !tasks.iter().any(|task| rejection.mentions(task.name));
                let (suspects, others): (Vec<Task>, Vec<Task>) =
                    tasks.into_iter().partition(|task| names_none || rejection.mentions(task.name));
                let groups = suspects.into_iter().map(|task| vec![task]).chain([others]);
                for group in groups.filter(|group| !group.is_empty()) {
                    self.try_together(recipe, group, limits)?;
                }
            }
        }
        Ok(())
    }

    fn record_for_all(&self, task: &Task, verdict: &Verdict) -> Result<()> {
        task.seeds.iter().try_for_each(|&seed| self.record(task, seed, verdict.clone()))
    }

    fn second_pass(&self, limits: Pass) -> Result<()> {
        for batches in self.plan().chunk_by(|one, next| one.0 == next.0) {
            let (recipe, mut starters) = (&self.recipes[batches[0].0], None);
            for task in batches.iter().flat_map(|(_, tasks)| tasks) {
                self.settle(recipe, task, limits, &mut starters)?;
            }
        }
        Ok(())
    }

    /// Gives a file its verdicts, or finds that the machine is at fault. `starters` keeps the
    /// lesson's own program from one file to the next.
    fn settle(
        &self,
        recipe: &Recipe,
        task: &Task,
        limits: Pass,
        starters: &mut Option<Program>,
    ) -> Result<()> {
        let program = match build(recipe, std::slice::from_ref(task), limits)? {
            Ok(program) => program,
            Err(rejection) => {
                *starters = Some(control::build_starters(recipe, limits.build)?);
                return self.record_for_all(task, &rejection.verdict(task.name));
            }
        };
        for &seed in &task.seeds {
            let verdict = program.check(task.name, seed, limits.check)?;
            if let Verdict::Stopped(_) = verdict {
                let built = starters
                    .take()
                    .map_or_else(|| control::build_starters(recipe, limits.build), Ok)?;
                control::ensure_a_verdict(starters.insert(built), task.name, seed, limits.check)?;
            }
            self.record(task, seed, verdict)?;
        }
        Ok(())
    }
}

/// A file that uses other exercises is always alone in its program.
fn build(recipe: &Recipe, tasks: &[Task], limits: Pass) -> Result<Result<Program, Rejection>> {
    let answers: Vec<_> = tasks.iter().map(|task| (task.name, &*task.answer.text)).collect();
    recipe.build(&answers, &tasks[0].answer.siblings, limits.build)
}
