//! Every lesson of the real course, through the grader.

use std::path::Path;

use crate::support::*;

fn grade(submission: &Path) -> serde_json::Value {
    let report = submission.join("report.json");
    let mut command = vramlings(&checkout());
    expect_status(command.args(["grade", "--fresh", "--json"]).arg(&report).arg(submission), 0);
    json(report)
}

#[test]
#[ignore = "builds every lesson"]
fn an_untouched_checkout_scores_0_and_the_references_score_full_marks() {
    let folder = tempfile::tempdir().unwrap();
    let (lessons, solutions) = (folder.path().join("lessons"), checkout().join("solutions"));
    copy(&checkout().join("lessons"), &lessons);
    copy(&solutions, &folder.path().join("solutions"));
    let untouched = grade(folder.path());
    assert_eq!(untouched["score"], 0);
    for mark in untouched["exercises"].as_array().unwrap() {
        assert!(mark["message"].as_str().unwrap().ends_with("untouched starter."), "{mark:#}");
    }
    let only_note = "solutions is not read: a checkout keeps its reference solutions there.";
    assert_eq!(untouched["notes"], serde_json::json!([only_note]));

    let mut references = files(&solutions);
    references.retain(|file| file.parent().unwrap().ends_with("src/exercises"));
    references.iter().for_each(|file| write(lessons.join(file), read(solutions.join(file))));
    let solved = grade(folder.path());
    let marks = solved["exercises"].as_array().unwrap();
    marks.iter().for_each(|mark| assert_eq!(mark["passed"], true, "{mark:#}"));
    assert_eq!(marks.len(), references.len());
    assert_eq!(solved["score"], untouched["max_score"]);
}
