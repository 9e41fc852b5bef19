//! Points that the instructor has set by hand. They are in a file, so that a regrade keeps them.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use deunicode::deunicode;
use serde::Deserialize;
use vramlings_runner::text;

use super::assignment::Assignment;
use super::report::Report;
use super::work::class::Student;

const VERSION: u32 = 1;
/// How the note of each override starts.
pub const NOTE: &str = "Overridden: ";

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
    points: u64,
    reason: Option<String>,
}

struct Override {
    /// Indices into the class and into the assignment's exercises.
    student: usize,
    exercise: Option<usize>,
    points: u64,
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
            for entry in parse(&text)? {
                let name = entry.student.clone();
                let found = resolve(entry, students, is_whole_class, assignment);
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
                    report.score = report.score - graded + points;
                    (format!("{}/{}", mark.lesson, mark.name), graded)
                }
                None => ("the score".into(), std::mem::replace(&mut report.score, *points)),
            };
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
    ensure!(points <= most, "it gives {points} points, but full marks are {most}");

    let fitting = |spelling: fn(&str) -> String| -> Vec<(usize, &Student)> {
        let wanted = spelling(student.trim());
        let fits = |(_, it): &(usize, &Student)| {
            let mut names = it.aliases.iter().chain(&it.id).chain([&it.name]);
            !wanted.is_empty() && names.any(|name| spelling(name) == wanted)
        };
        students.iter().enumerate().filter(fits).collect()
    };
    // An accent can be typed in two ways, or left out.
    let as_typed = fitting(str::to_string);
    let found = if as_typed.is_empty() { fitting(deunicode) } else { as_typed };
    match found[..] {
        [(student, _)] => Ok(Some(Override { student, exercise: graded, points, reason })),
        [] if is_whole_class => bail!("no student has this name or ID"),
        [] => Ok(None),
        [(_, one), (_, other), ..] => bail!("it could be {:?} or {:?}", one.name, other.name),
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
        assert_eq!((first.points, first.reason.as_deref()), (10, Some("Right but for a typo")));
        assert_eq!(
            (&*second.student, second.exercise.as_deref(), second.points),
            ("ana", None, 50)
        );
        let refusal = |from, to| parse(&VERSION_1.replace(from, to)).err().unwrap().to_string();
        assert!(refusal("version: 1", "version: 2\nnew: 1").contains("version is 2"));
        assert!(refusal("exercise", "exercize").contains("line 3"));
    }
}
