//! Every answer to a lesson's exercises, and whether it should pass.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use vramlings_runner::course::{Lesson, entries, stem};
use vramlings_runner::manifest::Kind;
use vramlings_runner::text;

pub struct Answer {
    pub exercise: String,
    pub path: PathBuf,
    /// `starter`, `reference`, or such as `wrong/empty_cache`.
    pub label: String,
    pub should_pass: bool,
}

/// For each exercise, in the manifest's order, its answers.
pub fn of(lesson: &Lesson) -> Result<Vec<Vec<Answer>>> {
    let (starters, references) =
        (lesson.folder.join("src/exercises"), lesson.solutions.join("src/exercises"));
    let mut found = [sources(&starters)?, sources(&references)?].concat();
    for group in ["also_right", "wrong"] {
        found.extend(entries(&lesson.solutions.join(group))?);
    }
    for path in found {
        let is_listed =
            lesson.manifest.exercises.iter().any(|exercise| exercise.name == stem(&path));
        ensure!(is_listed, "{} belongs to no exercise in lesson.yaml", path.display());
    }

    let mut all = Vec::new();
    for exercise in &lesson.manifest.exercises {
        let answer = |path, label, should_pass| Answer {
            exercise: exercise.name.clone(),
            path,
            label,
            should_pass,
        };
        let file = format!("{}.rs", exercise.name);
        let mut answers = vec![
            answer(starters.join(&file), "starter".into(), false),
            answer(references.join(&file), "reference".into(), true),
        ];
        for (group, should_pass) in [("also_right", true), ("wrong", false)] {
            let folder = lesson.solutions.join(group).join(&exercise.name);
            let paths = sources(&folder)?;
            ensure!(
                should_pass || !paths.is_empty(),
                "{} has no wrong answer in it",
                folder.display()
            );
            answers.extend(
                paths.iter().map(|path| {
                    answer(path.clone(), format!("{group}/{}", stem(path)), should_pass)
                }),
            );
        }
        let (starter, path) = (text::read(&answers[0].path)?, answers[0].path.display());
        ensure!(starter.contains("TODO"), "{path} has no TODO; has the starter been solved?");
        ensure!(
            exercise.kind != Kind::Predict || starter.contains("const fn"),
            "{path} is a prediction, so it needs a const fn"
        );
        all.push(answers);
    }
    Ok(all)
}

fn sources(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(entries(folder)?
        .into_iter()
        .filter(|path| path.extension().is_some_and(|ending| ending == "rs"))
        .collect())
}
