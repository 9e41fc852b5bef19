//! Which file of overrides a class was graded with, so that a regrade uses it again.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{NOTE, Overrides};
use crate::grade::assignment::Assignment;
use crate::grade::private::Private;
use crate::grade::work::class::Class;

const FILE: &str = "overrides.json";
const VERSION: u32 = 1;
const CHOOSE: &str = "pass --overrides FILE, or --no-overrides";

#[derive(Clone, Copy)]
pub enum Wish<'a> {
    File(&'a Path),
    None,
    /// With the path of the gradebook, which is all that release 0.1.0 left of its overrides.
    AsBefore(Option<&'a Path>),
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    /// The latest is last.
    runs: Vec<Run>,
}

#[derive(Serialize, Deserialize)]
struct Run {
    exercises: Vec<String>,
    file: PathBuf,
}

pub fn choose(
    wish: Wish,
    class: &mut Class,
    assignment: &Assignment,
    private: &Private,
) -> Result<Overrides> {
    let mut runs = private.read::<Record>(FILE, VERSION)?.map_or(Vec::new(), |it| it.runs);
    let exercises = Vec::from_iter(assignment.exercises.iter().map(|it| it.name.to_string()));
    let read = |file: &Path, is_whole| Overrides::read(file, &class.students, is_whole, assignment);
    // A file that names nobody here is another section's, or another term's.
    let is_of_the_class = |run: &Run| !read(&run.file, false).is_ok_and(|it| it.0.is_empty());
    let is_the_same = |run: &Run| run.exercises == exercises && is_of_the_class(run);

    let (overrides, file) = match wish {
        Wish::File(file) => (read(file, true)?, Some(std::path::absolute(file)?)),
        Wish::None => (Overrides::default(), None),
        Wish::AsBefore(gradebook) => {
            if let Some(Run { file, .. }) = runs.iter().rfind(|run| is_the_same(run)) {
                let overrides = read(file, true)
                    .with_context(|| format!("an earlier run had overrides; {CHOOSE}"))?;
                class
                    .notes
                    .push(format!("The overrides are those of {}, as before.", file.display()));
                return Ok(overrides);
            }
            // A whole score that was set for other exercises may not be meant for these.
            runs.retain(|run| run.exercises.iter().any(|name| exercises.contains(name)));
            if let Some(Run { file, .. }) = runs.iter().rfind(|run| is_of_the_class(run)) {
                bail!("some of these exercises were graded with {}; {CHOOSE}", file.display());
            }
            let earlier = gradebook.filter(|path| path.is_file()).map(std::fs::read).transpose()?;
            let had_some = earlier.is_some_and(|it| String::from_utf8_lossy(&it).contains(NOTE));
            ensure!(!had_some, "the last gradebook had overrides; {CHOOSE}");
            class.notes.extend(runs.iter().map(|run| {
                format!(
                    "The overrides in {} fit nobody here, and are not used.",
                    run.file.display()
                )
            }));
            return Ok(Overrides::default());
        }
    };
    runs.retain(|run| {
        !is_the_same(run) && (run.exercises != exercises || Some(&run.file) != file.as_ref())
    });
    runs.extend(file.map(|file| Run { exercises, file }));
    private.write(FILE, &Record { version: VERSION, runs })?;
    Ok(overrides)
}

#[test]
fn version_1_opens_whole() {
    let text = r#"{"version": 1, "runs": [{"exercises": ["lesson01/gallery"], "file": "/a"}]}"#;
    let record: Record = vramlings_runner::store::parse_versioned(text, VERSION).unwrap();
    let [Run { exercises, file }] = &record.runs[..] else { panic!() };
    assert_eq!((&exercises[..], &**file), (&["lesson01/gallery".into()][..], Path::new("/a")));
}
