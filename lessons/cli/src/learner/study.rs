//! A course with a learner's place in it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use colored::Colorize;
use vramlings_runner::cargo;
use vramlings_runner::course::{Course, Lesson};
use vramlings_runner::manifest::Exercise;
use vramlings_runner::progress::{self, Progress};
use vramlings_runner::starters::Starters;
use vramlings_runner::store::fingerprint;

use super::checker::{Checked, Checker};

const BAR_WIDTH: usize = 40;

pub struct Study {
    pub course: Course,
    checker: Checker,
    lessons: Vec<Lesson>,
    pub progress: Progress,
    /// Where progress is kept: in the course or, if that is read-only, in `CARGO_TARGET_DIR`.
    home: Option<PathBuf>,
}

/// One exercise, by its place in the course.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Task {
    pub lesson: usize,
    exercise: usize,
}

impl Study {
    pub fn open(course: Course) -> Result<Study> {
        let lessons = course.lessons(&[])?;
        let home =
            if course.is_read_only() { cargo::target_dir() } else { Some(course.root.clone()) };
        let kept = home.as_ref().filter(|home| progress::exists(home)).unwrap_or(&course.root);
        let progress = Progress::load(kept)?;
        Ok(Study { course, checker: Checker::default(), lessons, progress, home })
    }

    pub fn record(&mut self, change: impl FnOnce(&mut Progress)) -> Result<()> {
        let home = self.home()?.to_owned();
        self.progress.change(&home, change)
    }

    fn home(&self) -> Result<&Path> {
        self.home.as_deref().with_context(|| {
            let course = self.course.root.display();
            format!(
                "{course} is read-only; set CARGO_TARGET_DIR to a folder for builds and progress"
            )
        })
    }

    pub fn tasks(&self) -> Vec<Task> {
        let of = |(lesson, entry): (usize, &Lesson)| {
            (0..entry.manifest.exercises.len()).map(move |exercise| Task { lesson, exercise })
        };
        self.lessons.iter().enumerate().flat_map(of).collect()
    }

    pub fn lesson(&self, task: Task) -> &Lesson {
        &self.lessons[task.lesson]
    }

    pub fn exercise(&self, task: Task) -> &Exercise {
        &self.lesson(task).manifest.exercises[task.exercise]
    }

    /// Such as `lesson01/gallery`.
    pub fn key(&self, task: Task) -> String {
        format!("{}/{}", self.lesson(task).name, self.exercise(task).name)
    }

    /// The learner's file, from the root.
    pub fn file(&self, task: Task) -> String {
        format!("lessons/{}/src/exercises/{}.rs", self.lesson(task).name, self.exercise(task).name)
    }

    pub fn fingerprint(&self, task: Task) -> Option<String> {
        std::fs::read(self.course.root.join(self.file(task))).ok().map(|bytes| fingerprint(&bytes))
    }

    pub fn is_done(&self, task: Task) -> bool {
        let passed =
            self.progress.exercises.get(&self.key(task)).and_then(|entry| entry.passed.clone());
        passed.is_some() && passed == self.fingerprint(task)
    }

    /// The exercises that `name` stands for: one, or a lesson's.
    pub fn find(&self, name: &str) -> Result<Vec<Task>> {
        let parts: Vec<&str> = name
            .trim_end_matches(".rs")
            .split(['/', '\\'])
            .filter(|part| !part.is_empty())
            .collect();
        let is_lesson = |part: &&str, lesson: &Lesson| {
            format!("lesson{:0>2}", part.trim_start_matches("lesson")) == lesson.name
        };
        let names_lesson = |lesson: &Lesson| parts.iter().any(|part| is_lesson(part, lesson));
        let names_none = parts.len() == 1
            || parts.iter().rev().nth(1) == Some(&"exercises")
                && !self.lessons.iter().any(names_lesson);
        let (mut whole_lesson, mut found) = (self.tasks(), self.tasks());
        whole_lesson
            .retain(|&task| parts.last().is_some_and(|last| is_lesson(last, self.lesson(task))));
        found.retain(|&task| {
            parts.last() == Some(&self.exercise(task).name.as_str())
                && (names_none || names_lesson(self.lesson(task)))
        });
        match found[..] {
            [_] => Ok(found),
            [] if !whole_lesson.is_empty() => Ok(whole_lesson),
            [] => bail!("there is no exercise or lesson {name:?}; `vramlings list` shows them"),
            _ => bail!("{name:?} could be {}", self.keys(&found)),
        }
    }

    pub fn find_one(&self, name: &str) -> Result<Task> {
        match &self.find(name)?[..] {
            [task] => Ok(*task),
            tasks => bail!("{name:?} is a whole lesson; name one of {}", self.keys(tasks)),
        }
    }

    fn keys(&self, tasks: &[Task]) -> String {
        tasks.iter().map(|&task| self.key(task)).collect::<Vec<_>>().join(", ")
    }

    /// The named exercise, a named lesson's first that is not done, or else the current one.
    pub fn pick(&mut self, name: Option<&str>) -> Result<Task> {
        let named = name.map(|name| self.find(name)).transpose()?;
        if let Some([task]) = named.as_deref() {
            return Ok(*task);
        }
        self.catch_up()?;
        Ok(match named {
            Some(tasks) => {
                tasks.iter().copied().find(|&task| !self.is_done(task)).unwrap_or(tasks[0])
            }
            None => self.current(),
        })
    }

    /// Where the learner last was or, if that is done, the next exercise that is not.
    fn current(&self) -> Task {
        let tasks = self.tasks();
        let last = tasks
            .iter()
            .copied()
            .find(|&task| Some(self.key(task)) == self.progress.current)
            .unwrap_or(tasks[0]);
        if self.is_done(last) { self.next_after(last).unwrap_or(last) } else { last }
    }

    /// The next exercise that is not done, starting again from the first after the last.
    pub fn next_after(&self, task: Task) -> Option<Task> {
        let others =
            self.tasks().into_iter().filter(|&other| other != task && !self.is_done(other));
        others.min_by_key(|&other| (other < task, other))
    }

    /// Checks an exercise, and records the verdict.
    pub fn check(&mut self, task: Task) -> Result<Checked> {
        self.home()?;
        // Taken first, so that an edit during the check does not count as having passed.
        let (key, fingerprint) = (self.key(task), self.fingerprint(task));
        let name = self.exercise(task).name.clone();
        let checked = self.checker.check(&self.course, &self.lessons[task.lesson], &name)?;
        if checked.is_verdict {
            let passed = fingerprint.filter(|_| checked.passed);
            self.record(|progress| progress.exercises.entry(key).or_default().passed = passed)?;
        }
        Ok(checked)
    }

    pub fn trace(&mut self, task: Task) -> Result<String> {
        let name = self.exercise(task).name.clone();
        self.checker.trace(&self.course, &self.lessons[task.lesson], &name)
    }

    /// Checks what was edited without this command looking. A starter is known to fail.
    pub fn catch_up(&mut self) -> Result<()> {
        for tasks in self.tasks().chunk_by(|a, b| a.lesson == b.lesson) {
            let starters = Starters::read(self.lesson(tasks[0]))
                .map(|starters| starters.exercises)
                .unwrap_or_default();
            let starter = |task: Task| {
                starters.get(&self.exercise(task).name).map(|source| fingerprint(source.as_bytes()))
            };
            let unknown: Vec<Task> = tasks
                .iter()
                .copied()
                .filter(|&task| !self.is_done(task) && self.fingerprint(task) != starter(task))
                .collect();
            if !unknown.is_empty() && self.home.is_some() {
                eprintln!("Checking your edits in {}…", self.lesson(tasks[0]).name);
                unknown.into_iter().try_for_each(|task| self.check(task).map(drop))?;
            }
        }
        Ok(())
    }

    pub fn progress_bar(&self) -> String {
        let tasks = self.tasks();
        let done = tasks.iter().filter(|&&task| self.is_done(task)).count();
        let filled = (done * BAR_WIDTH).div_ceil(tasks.len());
        format!(
            "{}{} {done} of {} exercises done",
            "█".repeat(filled).green(),
            "░".repeat(BAR_WIDTH - filled).dimmed(),
            tasks.len()
        )
    }

    pub fn list(&self) -> String {
        let (mut text, current) = (String::new(), self.current());
        let width =
            self.tasks().iter().map(|&task| self.exercise(task).name.len()).max().unwrap_or(0);
        for task in self.tasks() {
            let (lesson, Exercise { name, kind, points, .. }) =
                (self.lesson(task), self.exercise(task));
            if task.exercise == 0 {
                text += &format!(
                    "{} ({} min)\n",
                    format!("{} {}", lesson.name, lesson.manifest.title).bold(),
                    lesson.manifest.minutes
                );
            }
            let mark = match (self.is_done(task), task == current) {
                (true, _) => "✓".green(),
                (false, true) => "→".yellow(),
                (false, false) => "·".dimmed(),
            };
            text += &format!(
                "  {mark} {name:width$}  {:7} {points:>3} points\n",
                format!("{kind:?}").to_lowercase()
            );
        }
        format!("{text}\n{}\n", self.progress_bar())
    }
}
