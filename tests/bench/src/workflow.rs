//! What a learner or an instructor waits for, in a fresh clone, beside the same in rustlings.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::Row;
use crate::timing::{median, median_seconds, processor_seconds, run, seconds};
use crate::watch::Watch;

/// nextest's status for tests that ran and failed, as a starter's do.
const CHECKS_FAILED: i32 = 100;
const SAVES: usize = 3;

pub fn rows(checkout: &Path) -> Result<Vec<Row>> {
    let scratch = tempfile::tempdir()?;
    let (work, course) = (scratch.path(), &scratch.path().join("course"));
    run(work, &["git", "clone", "--quiet", &checkout.to_string_lossy(), "course"], 0)?;
    run(course, &["cargo", "fetch", "--locked"], 0)?;
    let check = |lesson: &str| {
        run(course, &["cargo", "nextest", "run", "-p", lesson], CHECKS_FAILED).map(drop)
    };
    let by_command =
        || run(course, &["cargo", "vramlings", "check", "00/batch_bytes"], 1).map(drop);
    let work_by_command = processor_seconds(by_command)?;
    fs::remove_dir_all(course.join("target"))?;
    let mut first_verdict = 0.0;
    let work_by_nextest =
        processor_seconds(|| seconds(|| check("lesson00")).map(|time| first_verdict = time))?;

    let install = seconds(|| {
        run(work, &["cargo", "install", "--locked", "--root", "peer", "rustlings@6.5.0"], 0)
            .map(drop)
    })?;
    let rustlings = Rustlings::init(work)?;

    // The sides take turns, so that a slow minute of the machine slows both.
    let [mut through_nextest, mut watched, mut their_runs, mut their_watched] =
        [const { Vec::new() }; 4];
    for lesson in course.join("lessons").read_dir()? {
        let lesson = lesson?;
        if !lesson.path().join("lesson.yaml").exists() {
            continue;
        }
        let exercises = lesson.path().join("src/exercises").read_dir()?;
        let exercises = exercises.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        let exercise = exercises.into_iter().min().unwrap_or_default();
        through_nextest.push(median_seconds(SAVES, || {
            edit(&exercise).and_then(|()| check(&lesson.file_name().to_string_lossy()))
        })?);
        their_runs.push(rustlings.time_run()?);
        watched.push(watch_ours(course, &exercise)?);
        their_watched.push(rustlings.time_watch()?);
    }
    let grade = median_seconds(1, || {
        run(course, &["cargo", "vramlings", "grade", "solutions", "--fresh"], 0).map(drop)
    })?;

    let their_watch = Some(("rustlings' watch mode", median(their_watched)));
    let their_run = Some(("`rustlings run`", median(their_runs)));
    let slowest = |times: &[f64]| times.iter().copied().fold(0.0, f64::max);
    Ok(vec![
        Row::new(
            "Save to verdict in watch mode, median lesson",
            median(watched.clone()),
            their_watch,
        ),
        Row::new("Save to verdict in watch mode, slowest lesson", slowest(&watched), their_watch),
        Row::new(
            "Save to verdict through nextest, median lesson",
            median(through_nextest.clone()),
            their_run,
        ),
        Row::new(
            "Save to verdict through nextest, slowest lesson",
            slowest(&through_nextest),
            their_run,
        ),
        Row::new(
            "Fresh clone to first verdict",
            first_verdict,
            Some(("installing rustlings", install)),
        ),
        Row::new(
            "Fresh clone to first verdict of `cargo vramlings`, processor time",
            work_by_command,
            Some(("the same through nextest", work_by_nextest)),
        ),
        Row::new("Grading a whole submission, warm", grade, None),
    ])
}

fn watch_ours(course: &Path, exercise: &Path) -> Result<f64> {
    let line = format!("cargo vramlings watch {}", exercise.strip_prefix(course)?.display());
    Watch::start(course, &line)?.time_saves(SAVES, "✗ failed", || edit(exercise))
}

/// The peer's course, whose first exercise is the one that is saved and checked.
struct Rustlings {
    program: String,
    folder: PathBuf,
}

impl Rustlings {
    fn init(work: &Path) -> Result<Rustlings> {
        let program = work.join("peer/bin/rustlings").display().to_string();
        run(work, &[&program, "init"], 0)?;
        Ok(Rustlings { program, folder: work.join("rustlings") })
    }

    fn save(&self) -> Result<()> {
        edit(&self.folder.join("exercises/00_intro/intro1.rs"))
    }

    fn time_run(&self) -> Result<f64> {
        let check = || run(&self.folder, &[&self.program, "run", "intro1"], 0).map(drop);
        median_seconds(SAVES, || self.save().and_then(|()| check()))
    }

    fn time_watch(&self) -> Result<f64> {
        // `run` has gone on to the next exercise. Without its state, rustlings starts again.
        fs::remove_file(self.folder.join(".rustlings-state.txt"))?;
        let mut watch = Watch::start(&self.folder, "../peer/bin/rustlings")?;
        watch.wait_for("ENTER")?;
        watch.press("\r")?;
        watch.time_saves(SAVES, "Exercise done", || self.save())
    }
}

fn edit(file: &Path) -> Result<()> {
    Ok(fs::write(file, fs::read_to_string(file)? + "// edited\n")?)
}
