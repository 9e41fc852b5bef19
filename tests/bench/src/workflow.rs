//! What a learner or an instructor waits for, in a fresh clone, beside the same in rustlings.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::Row;
use crate::timing::{median, median_seconds, run, seconds};
use crate::watch::Watch;

/// nextest's status for tests that ran and failed, as a starter's do.
const CHECKS_FAILED: i32 = 100;

pub fn rows(checkout: &Path) -> Result<Vec<Row>> {
    let scratch = tempfile::tempdir()?;
    let (work, course) = (scratch.path(), &scratch.path().join("course"));
    run(work, &["git", "clone", "--quiet", &checkout.to_string_lossy(), "course"], 0)?;
    run(course, &["cargo", "fetch", "--locked"], 0)?;
    let check = |lesson: &str| {
        run(course, &["cargo", "nextest", "run", "-p", lesson], CHECKS_FAILED).map(drop)
    };
    let first_verdict = seconds(|| check("lesson00"))?;

    let (mut through_nextest, mut watched) = (Vec::new(), Vec::new());
    for lesson in course.join("lessons").read_dir()? {
        let lesson = lesson?;
        if !lesson.path().join("lesson.yaml").exists() {
            continue;
        }
        let exercises = lesson.path().join("src/exercises").read_dir()?;
        let exercises = exercises.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        let exercise = exercises.into_iter().min().unwrap_or_default();
        through_nextest.push(median_seconds(3, || {
            edit(&exercise).and_then(|()| check(&lesson.file_name().to_string_lossy()))
        })?);
        watched.push(watch_ours(course, &exercise)?);
    }
    let grade = median_seconds(1, || {
        run(course, &["cargo", "vramlings", "grade", "solutions", "--fresh"], 0).map(drop)
    })?;

    let install = seconds(|| {
        run(work, &["cargo", "install", "--locked", "--root", "peer", "rustlings@6.5.0"], 0)
            .map(drop)
    })?;
    let (their_watch, their_run) = rustlings(work)?;
    let their_watch = Some(("rustlings' watch mode", their_watch));
    let their_run = Some(("`rustlings run`", their_run));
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
        Row::new("Grading a whole submission, warm", grade, None),
    ])
}

fn watch_ours(course: &Path, exercise: &Path) -> Result<f64> {
    let line = format!("cargo vramlings watch {}", exercise.strip_prefix(course)?.display());
    Watch::start(course, &line)?.time_saves(3, "✗ failed", || edit(exercise))
}

/// The time to check an exercise that was just saved: in its watch mode, and with `rustlings run`.
fn rustlings(work: &Path) -> Result<(f64, f64)> {
    let (program, folder) =
        (work.join("peer/bin/rustlings").display().to_string(), work.join("rustlings"));
    run(work, &[&program, "init"], 0)?;
    let save = || edit(&folder.join("exercises/00_intro/intro1.rs"));
    // This comes first, since `run` goes on to the next exercise.
    let mut watch = Watch::start(&folder, "../peer/bin/rustlings")?;
    watch.wait_for("ENTER")?;
    watch.press("\r")?;
    let watched = watch.time_saves(5, "Exercise done", save)?;
    let check = || save().and_then(|()| run(&folder, &[&program, "run", "intro1"], 0).map(drop));
    Ok((watched, median_seconds(5, check)?))
}

fn edit(file: &Path) -> Result<()> {
    Ok(fs::write(file, fs::read_to_string(file)? + "// edited\n")?)
}
