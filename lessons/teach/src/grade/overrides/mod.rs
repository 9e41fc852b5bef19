//! Points that the instructor has set by hand. They are in a file, so that a regrade keeps them.

pub mod regrade;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use vramlings_runner::text;

use super::assignment::Assignment;
use super::people::People;
use super::points::Points;
use super::report::{Basis, Report};
use super::work::class::Student;

const VERSION: u32 = 1;
/// How the note of each override starts.
const NOTE: &str = "Overridden: ";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the keys version and overrides")]
struct File {
    #[serde(rename = "version")]
    _version: u32,
    overrides: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    student: String,
    /// Without one, the points are the student's whole score.
    exercise: Option<String>,
    points: Points,
    reason: Option<String>,
}

struct Override {
    /// Indices into the class and into the assignment's exercises.
    student: usize,
    exercise: Option<usize>,
    points: Points,
    reason: Option<String>,
}

#[derive(Default)]
pub struct Overrides(Vec<Override>);

impl Overrides {
    /// In a whole class, an entry that names nobody is a mistake. Otherwise it is another student's.
    pub fn read(
        path: &Path,
        students: &[Student],
        is_whole_class: bool,
        assignment: &Assignment,
    ) -> Result<Overrides> {
        let text = text::read(path)?;
        let attempt = || {
            let (mut overrides, mut seen) = (Vec::new(), BTreeSet::new());
            let people = People::of(students);
            for entry in parse(&text)? {
                let name = entry.student.clone();
                let found = resolve(entry, students, &people, is_whole_class, assignment);
                let Some(found) = found.with_context(|| format!("the entry for {name:?}"))? else {
                    continue;
                };
                ensure!(
                    seen.insert((found.student, found.exercise)),
                    "{name:?} has the same entry twice"
                );
                overrides.push(found);
            }
            // A whole score comes last, so that no exercise changes it again.
            overrides.sort_by_key(|it| it.exercise.is_none());
            Ok(Overrides(overrides))
        };
        attempt().with_context(|| format!("cannot use {}", path.display()))
    }

    /// `reports` are in the order of the students.
    pub fn apply(&self, reports: &mut [Report]) {
        for Override { student, exercise, points, reason } in &self.0 {
            let report = &mut reports[*student];
            let (subject, graded) = match exercise {
                Some(at) => {
                    let mark = &mut report.exercises[*at];
                    let graded = std::mem::replace(&mut mark.score, *points);
                    let subject = format!("{}/{}", mark.lesson, mark.name);
                    report.score = report.exercises.iter().map(|mark| mark.score).sum();
                    (subject, graded)
                }
                None => ("the score".into(), std::mem::replace(&mut report.score, *points)),
            };
            report.basis = Basis::Found;
            let reason = reason.as_ref().map(|it| format!(" ({})", it.trim())).unwrap_or_default();
            report.note(&format!("{NOTE}{subject} is {points} in place of {graded}{reason}."));
        }
    }
}

fn parse(text: &str) -> Result<Vec<Entry>> {
    // The version comes first, so that a newer file is not blamed for its new keys.
    #[derive(Deserialize)]
    #[serde(expecting = "the keys version and overrides")]
    struct Versioned {
        version: u32,
    }
    let Versioned { version } = serde_yaml::from_str(text)?;
    ensure!(version == VERSION, "its format version is {version}, and only {VERSION} is known");
    Ok(serde_yaml::from_str::<File>(text)?.overrides)
}

/// `None` for an entry that is not about this run.
fn resolve(
    Entry { student, exercise, points, reason }: Entry,
    students: &[Student],
    people: &People,
    is_whole_class: bool,
    assignment: &Assignment,
) -> Result<Option<Override>> {
    let mut graded = None;
    if let Some(wanted) = exercise {
        let name = assignment.catalog.find(&wanted)?;
        graded = assignment.exercises.iter().position(|exercise| exercise.name == *name);
        if graded.is_none() {
            return Ok(None);
        }
    }
    let most = graded.map_or(assignment.max_score(), |at| assignment.exercises[at].points);
    ensure!(points <= Points::whole(most), "it gives {points} points, but full marks are {most}");

    let wanted = student.trim();
    ensure!(!wanted.is_empty(), "it names no student");
    let is_as_typed = |at: &usize| students[*at].names().any(|name| name == wanted);
    let mut found = Vec::from_iter((0..students.len()).filter(is_as_typed));
    if found.is_empty() {
        found = people.called(wanted);
    }
    match found[..] {
        [student] => Ok(Some(Override { student, exercise: graded, points, reason })),
        [] if is_whole_class => bail!("no student has this name, login or ID"),
        [] => Ok(None),
        [one, other, ..] => {
            bail!("it could be {:?} or {:?}", students[one].name, students[other].name)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Files of this version must open in every later release: never edit this one.
    const VERSION_1: &str = "\
version: 1
overrides:
  - { student: 0012, exercise: 01/gallery, points: 10, reason: Right but for a typo }
  - { student: ana, points: 50 }
";

    #[test]
    fn version_1_opens_whole_and_a_later_one_is_refused() {
        let [first, second] = &parse(VERSION_1).unwrap()[..] else { panic!() };
        assert_eq!((&*first.student, first.exercise.as_deref()), ("0012", Some("01/gallery")));
        assert_eq!(
            (first.points.number(), first.reason.as_deref()),
            (10.0, Some("Right but for a typo"))
        );
        assert_eq!(
            (&*second.student, second.exercise.as_deref(), second.points.number()),
            ("ana", None, 50.0)
        );
        let refusal = |from, to| parse(&VERSION_1.replace(from, to)).err().unwrap().to_string();
        assert!(refusal("version: 1", "version: 2\nnew: 1").contains("version is 2"));
        assert!(refusal("exercise", "exercize").contains("line 3"));
        for points in ["-0.5", ".nan"] {
            assert!(refusal("50", points).contains("must be 0 or more"));
        }
    }
}
