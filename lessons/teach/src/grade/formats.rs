//! The forms of a report. In each, what a student wrote stays text.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde_json::json;

use super::report::{Mark, Report};
use super::terms::Visibility;

pub fn json(report: &Report) -> String {
    format!("{:#}\n", json!(report))
}

/// Gradescope would read HTML in the other formats that it offers.
pub fn gradescope(report: &Report, visibility: Visibility) -> String {
    let test = |mark: &Mark| {
        json!({
            "name": format!("{} {}", mark.lesson, mark.name),
            "score": mark.score,
            "max_score": mark.max_score,
            "status": if mark.passed { "passed" } else { "failed" },
            "output": mark.message,
        })
    };
    let results = json!({
        "score": report.score,
        "output": report.notes.join("\n"),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "visibility": visibility.name(),
        "stdout_visibility": "hidden",
        "extra_data": { "version": report.version, "seed": report.seed },
        "tests": report.exercises.iter().map(test).collect::<Vec<_>>(),
    });
    format!("{results:#}\n")
}

pub fn junit(report: &Report) -> anyhow::Result<String> {
    let case = |mark: &Mark| {
        let mut status = TestCaseStatus::success();
        if !mark.passed {
            status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_type(mark.status.in_words()).set_message(mark.headline());
            status.set_description(&mark.message);
        }
        let mut case = TestCase::new(&mark.name, status);
        case.set_classname(&mark.lesson);
        case
    };
    let mut all = quick_junit::Report::new(&report.student);
    for marks in report.exercises.chunk_by(|one, next| one.lesson == next.lesson) {
        let mut suite = TestSuite::new(&marks[0].lesson);
        suite.add_test_cases(marks.iter().map(case));
        all.add_test_suite(suite);
    }
    Ok(all.to_string()?)
}

pub fn markdown(report: &Report) -> String {
    let Report { student, score, max_score, seed, .. } = report;
    let mut text = format!("# {}: {score} of {max_score} points\n\n", inline(student));
    if !report.is_of_an_exam {
        text += &format!("The seed was {seed}.\n\n");
    }
    if !report.notes.is_empty() {
        text += &fenced(&report.notes.join("\n"));
    }
    text += "| Lesson | Exercise | Result | Points |\n|---|---|---|--:|\n";
    for Mark { lesson, name, status, score, max_score, .. } in &report.exercises {
        let result = format!("{} {}", status.sign(), status.in_words());
        text += &format!("| {lesson} | `{name}` | {result} | {score} / {max_score} |\n");
    }
    text += "\n";
    for mark in report.exercises.iter().filter(|mark| !mark.passed) {
        text += &format!("## {} `{}`\n\n{}", mark.lesson, mark.name, fenced(&mark.message));
    }
    text.trim_end().to_string() + "\n"
}

/// Character references are never read as markup.
pub fn inline(text: &str) -> String {
    let shown = |character: char| match character {
        '-' | ',' | '\'' => character.to_string(),
        _ if character.is_ascii_punctuation() => format!("&#{};", character as u32),
        _ => character.to_string(),
    };
    text.chars().map(shown).collect()
}

/// The fence is longer than any in the text, which therefore cannot close it.
fn fenced(text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}\n\n")
}

pub fn terminal(report: &Report) -> String {
    let width = report.exercises.iter().map(|mark| mark.name.len()).max().unwrap_or(0);
    let mut text = String::new();
    for mark @ Mark { lesson, name, score, max_score, .. } in &report.exercises {
        let sign = mark.status.sign();
        let line =
            format!("{sign} {lesson} {name:width$} {score:3}/{max_score:<3} {}", mark.headline());
        text = text + line.trim_end() + "\n";
    }
    for note in &report.notes {
        if report.exercises.iter().all(|mark| mark.message != *note) {
            text += &format!("note: {note}\n");
        }
    }
    let Report { student, score, max_score, seed, .. } = report;
    text + &format!("\nTotal for {student}: {score} of {max_score} points, with seed {seed}\n")
}
