//! The class as a whole: what it passed, where it stumbled, and who handed in the same files.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::formats::inline;
use super::report::{Report, Status};
use super::work::{Submission, Work};

const MAX_GROUPS_IN_THE_TERMINAL: usize = 10;

pub struct Summary<'a> {
    students: usize,
    exercises: Vec<Tally<'a>>,
    /// Students, and the exercises for which just they have one file. The most exercises come first.
    identical: Vec<(Vec<&'a str>, Vec<String>)>,
}

struct Tally<'a> {
    exercise: String,
    passed: usize,
    not_attempted: usize,
    /// The file, or the archive that may hold it, could not be read.
    not_read: usize,
    /// How many students had it, and its words.
    commonest_failure: Option<(usize, &'a str)>,
}

impl<'a> Summary<'a> {
    /// `reports` are those of the `submissions`, and there is at least one.
    pub fn new(submissions: &[Submission], reports: &'a [Report]) -> Summary<'a> {
        let (mut exercises, mut groups) = (Vec::new(), BTreeMap::<Vec<&str>, Vec<String>>::new());
        for (at, first) in reports[0].exercises.iter().enumerate() {
            let exercise = format!("{}/{}", first.lesson, first.name);
            let (mut passed, mut not_attempted, mut not_read) = (0, 0, 0);
            let (mut causes, mut files) = (BTreeMap::new(), BTreeMap::<&str, Vec<&str>>::new());
            for (submission, report) in submissions.iter().zip(reports) {
                let mark = &report.exercises[at];
                match mark.status {
                    Status::Passed => passed += 1,
                    Status::NotAttempted => not_attempted += 1,
                    _ if matches!(submission.work[at], Work::Refused(_)) => not_read += 1,
                    _ => *causes.entry(mark.cause.as_str()).or_insert(0) += 1,
                }
                if let Work::Answer(answer) = &submission.work[at] {
                    files.entry(&answer.text).or_default().push(&report.student);
                }
            }
            for students in files.into_values().filter(|students| students.len() > 1) {
                groups.entry(students).or_default().push(exercise.clone());
            }
            let commonest_failure = causes.into_iter().map(|(cause, count)| (count, cause)).max();
            exercises.push(Tally { exercise, passed, not_attempted, not_read, commonest_failure });
        }
        let mut identical = Vec::from_iter(groups);
        identical.sort_by_key(|(students, exercises)| (Reverse(exercises.len()), students.len()));
        Summary { students: reports.len(), exercises, identical }
    }

    /// The exercise, how many students had each result, and the commonest failure.
    fn rows(&self) -> impl Iterator<Item = [String; 6]> {
        let header =
            ["Exercise", "Passed", "Failed", "Not attempted", "Not read", "Commonest failure"];
        let row = |tally: &Tally| {
            let percent = (100.0 * tally.passed as f64 / self.students as f64).round();
            let commonest =
                tally.commonest_failure.map(|(count, cause)| format!("{count} × {cause}"));
            [
                tally.exercise.clone(),
                format!("{} ({percent}%)", tally.passed),
                (self.students - tally.passed - tally.not_attempted - tally.not_read).to_string(),
                tally.not_attempted.to_string(),
                tally.not_read.to_string(),
                commonest.unwrap_or_default(),
            ]
        };
        [header.map(String::from)].into_iter().chain(self.exercises.iter().map(row))
    }

    pub fn terminal(&self) -> String {
        let width = self.rows().map(|row| row[0].len()).max().unwrap_or(0);
        let mut text = String::new();
        for [exercise, passed, failed, left, unread, cause] in self.rows() {
            let line = format!(
                "{exercise:width$}  {passed:>10}  {failed:>6}  {left:>13}  {unread:>8}  {cause}"
            );
            text = text + line.trim_end() + "\n";
        }
        if !self.identical.is_empty() {
            text += "\nIdentical files, not counting untouched starters:\n";
        }
        for (students, exercises) in self.identical.iter().take(MAX_GROUPS_IN_THE_TERMINAL) {
            text += &format!("  {}: {}\n", exercises.join(", "), students.join("; "));
        }
        if let more @ 1.. = self.identical.len().saturating_sub(MAX_GROUPS_IN_THE_TERMINAL) {
            text += &format!("  and {more} more groups, which --summary FILE lists\n");
        }
        text
    }

    pub fn markdown(&self) -> String {
        let mut text = format!("# Summary of {} students\n\n", self.students);
        for (at, [exercise, passed, failed, left, unread, cause]) in self.rows().enumerate() {
            text += &format!(
                "| {exercise} | {passed} | {failed} | {left} | {unread} | {} |\n",
                inline(&cause)
            );
            if at == 0 {
                text += "|---|--:|--:|--:|--:|---|\n";
            }
        }
        text += "\n## Identical files\n\n";
        if self.identical.is_empty() {
            return text + "There are none, but for untouched starters.\n";
        }
        text +=
            "Untouched starters are not counted. Two honest fixes of one line can be the same.\n\n";
        text += "| Students | Exercises |\n|---|---|\n";
        for (students, exercises) in &self.identical {
            let students: Vec<_> = students.iter().map(|student| inline(student)).collect();
            text += &format!("| {} | {} |\n", students.join("; "), exercises.join(", "));
        }
        text
    }
}
