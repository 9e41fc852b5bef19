//! The class's scores and notes: as a CSV file, and in the terminal.

use anyhow::Result;

use super::report::{Report, Status};
use super::sheet;

pub fn csv(reports: &[Report]) -> Result<Vec<u8>> {
    let marks = reports.iter().take(1).flat_map(|report| &report.exercises);
    let first = ["student", "score", "max_score", "seed", "notes"].map(String::from);
    let names = marks.map(|mark| format!("{}/{}", mark.lesson, mark.name));
    let row = |report: &Report| {
        let Report { student, score, max_score, seed, notes, exercises, .. } = report;
        let [max_score, seed] = [max_score, seed].map(u64::to_string);
        let notes: Vec<_> = notes.iter().cloned().chain(not_attempted(report)).collect();
        let points = exercises.iter().map(|mark| mark.score.to_string());
        [
            sheet::as_text(student),
            score.to_string(),
            max_score,
            seed,
            sheet::as_text(&notes.join(" ")),
        ]
        .into_iter()
        .chain(points)
        .collect()
    };
    let header = first.into_iter().chain(names).collect();
    sheet::write([header].into_iter().chain(reports.iter().map(row)))
}

/// Every cell of points is a number, so this note tells a 0 that was not tried from one that failed.
fn not_attempted(report: &Report) -> Option<String> {
    let mut names = Vec::new();
    for marks in report.exercises.chunk_by(|one, next| one.lesson == next.lesson) {
        let left: Vec<_> = marks.iter().filter(|it| it.status == Status::NotAttempted).collect();
        if left.len() == marks.len() {
            names.push(marks[0].lesson.clone());
        } else {
            names.extend(left.iter().map(|mark| format!("{}/{}", mark.lesson, mark.name)));
        }
    }
    (!names.is_empty()).then(|| format!("Not attempted: {}.", names.join(", ")))
}

pub fn terminal(reports: &[Report]) -> String {
    let mut text = String::new();
    for Report { student, score, max_score, notes, .. } in reports {
        text += &format!("{score:5}/{max_score}  {student}\n");
        text.extend(notes.iter().map(|note| format!("         note: {note}\n")));
    }
    text
}
