//! A student's answer is found whatever it is called, and nobody's file is written over.

use std::process::Command;

use crate::support::*;

#[test]
#[ignore = "builds crates"]
fn source_under_another_ending_is_taken_and_any_other_file_is_named() {
    let course = Course::new();
    let (right, untouched) = (reference("saliency"), starter("saliency"));
    let rtf = format!("{{\\rtf1\\ansi\n{right}}}");
    let named = |file: &str| format!("Named for an exercise, but not plain Rust source: {file}.");
    let in_place = |file: &str| format!("Graded in place of an untouched starter: {file}.");
    let cases = [
        ("saliency.txt", &*right, 15, in_place("saliency.txt")),
        ("saliency", &right, 15, in_place("saliency")),
        ("Saliency (2).TXT", &right, 15, in_place("Saliency (2).TXT")),
        (
            "my saliency.text",
            &right,
            15,
            "my saliency.text was taken for lesson01/saliency.".into(),
        ),
        ("saliency.rtf", &rtf, 0, named("saliency.rtf")),
        ("saliency.md", &format!("# Mine\n```rust\n{right}```"), 0, named("saliency.md")),
        ("saliency.rs.pdf", "%PDF", 0, named("saliency.rs.pdf")),
        ("saliency/photo.png", "", 0, named("saliency/photo.png")),
        ("saliency/code.txt", &right, 0, "Not used: saliency/code.txt.".into()),
        ("saliency.rs.bak", &right, 0, "Not used: saliency.rs.bak.".into()),
    ];
    for (at, (file, text, ..)) in cases.iter().enumerate() {
        write(course.student(&at.to_string()).join(file), text);
        write(course.student(&at.to_string()).join(place("saliency")), &untouched);
    }
    course.grade_class(&["--exercises", "saliency"]);
    for (at, (file, _, score, note)) in cases.iter().enumerate() {
        let report = course.report(&at.to_string());
        assert_eq!(
            (&report["score"], &report["notes"]),
            (&(*score).into(), &vec![&**note].into()),
            "{file}"
        );
    }
    let alone = course.run(&["grade", "class/0/saliency.txt", "--exercises", "saliency"], 0);
    assert!(alone.contains("15 of 15"), "{alone}");
}

#[test]
#[ignore = "builds crates"]
fn a_starter_in_another_layout_never_displaces_the_answer() {
    let course = Course::new();
    let layouts = ["hard_tabs=true", "max_width=50", "max_width=200,tab_spaces=2"];
    for layout in layouts {
        let mut rustfmt = Command::new("rustfmt");
        for (name, _) in EXERCISES {
            write(course.student(layout).join(place(name)), starter(name));
            rustfmt.arg(course.student(layout).join(place(name)));
        }
        expect_status(rustfmt.args(["--edition", "2024", "--config", layout]), 0);
    }
    write(course.student("remark").join(place("gallery")), attempt("gallery"));
    for student in layouts.iter().chain(&["remark"]) {
        write(course.student(student).join("mine/my gallery.rs"), reference("gallery"));
    }
    assert!(course.grade_class(&[]).contains("\n4 checks to run"));
    course.gradebook()[1..].iter().for_each(|row| assert_eq!(row[1], "15", "{row:?}"));
}

#[test]
#[ignore = "builds crates"]
fn two_exercises_of_one_name_are_told_apart_by_content() {
    let folder = tempfile::tempdir().unwrap();
    let (work, report) = (folder.path().join("ana"), folder.path().join("ana.json"));
    let graded = |exercises: &str| {
        let mut command = vramlings(&checkout());
        command.arg("grade").arg(&work).args(["--seed=1", "--exercises", exercises, "--json"]);
        expect_status(command.arg(&report), 0);
        let marks = json(&report)["exercises"].as_array().unwrap().clone();
        Vec::from_iter(marks.iter().map(|mark| format!("{} {}", mark["file"], mark["passed"])))
    };
    for (lesson, file) in [(15, "fine_tune.rs"), (16, "fine_tune (1).rs")] {
        let answer = format!("solutions/lesson{lesson}/src/exercises/fine_tune.rs");
        write(work.join(file), read(checkout().join(answer)));
    }
    let both = [r#""fine_tune.rs" true"#, r#""fine_tune (1).rs" true"#];
    assert_eq!(graded("15/fine_tune,16/fine_tune"), both);
    assert_eq!(graded("15/fine_tune"), both[..1]);
    assert_eq!(json(&report)["notes"][0], "Not used: fine_tune (1).rs.");
}

#[test]
fn only_an_earlier_result_is_replaced() {
    let course = Course::new();
    write(course.student("ana/gallery.rs"), starter("gallery"));
    let canvas = "Student,ID,Section,Lab (1),Current Score\nPoints Possible,,,5,\nana,7,A,,";
    write(course.root.join("roster.csv"), canvas);
    for (file, text, options) in [
        ("class/ana/report.md", "# What I found", "--reports class"),
        ("class/ana/report.json", r#"{ "version": 1, "score": 0.9 }"#, "--reports class/../class"),
        ("unpacked/ana/report.md", "# What I found", "--reports unpacked"),
        ("export.csv", canvas, "--csv export.csv"),
        ("export.csv", "Vorname;Nachname;E-Mail-Adresse", "--summary export.csv"),
        ("export.csv", canvas, "--roster roster.csv --upload export.csv"),
        ("roster-graded.csv", canvas, "--roster roster.csv"),
    ] {
        write(course.root.join(file), text);
        let line = format!("grade --class class {options}");
        let told = course.run(&line.split(' ').collect::<Vec<_>>(), 2);
        assert!(told.contains("is no earlier result") && !told.contains("checks to run"), "{told}");
        assert_eq!(read(course.root.join(file)), text);
        std::fs::remove_file(course.root.join(file)).unwrap();
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("../../made", course.student("ana/report.md")).unwrap();
        course.run(&["grade", "--class", "class", "--reports", "class"], 2);
        assert!(!course.root.join("made").exists());
    }
}

#[test]
#[ignore = "builds crates"]
fn the_summary_counts_an_unread_archive_apart_and_a_syntax_error_is_no_refusal() {
    let course = Course::new();
    write(course.student("ana.rar"), "packed");
    write(course.student("bo/gallery.rs"), "pub fn broken( {");
    // Each kind of result may be written again.
    for _ in 0..2 {
        course.grade_class(&["--summary", "summary.md"]);
        let line = "grade class/bo --json a --junit b --gradescope c --markdown d";
        course.run(&line.split(' ').collect::<Vec<_>>(), 0);
    }
    let summary = read(course.root.join("summary.md"));
    for line in [
        "| lesson01/gallery | 0 (0%) | 1 | 0 | 1 | 1 × The file does not compile&#46; |\n",
        "| lesson01/saliency | 0 (0%) | 0 | 1 | 1 |  |\n",
    ] {
        assert!(summary.contains(line), "{summary}");
    }
    assert!(!course.report("bo").to_string().contains("refused"));
}
