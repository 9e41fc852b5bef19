//! Running a course, and submissions as students really hand them in.

use std::fs;

use crate::support::*;

#[test]
#[ignore = "builds crates"]
fn a_run_that_was_stopped_goes_on() {
    let course = Course::new();
    ["ana", "bo"].iter().for_each(|student| solve_all(&course.student(student)));
    assert!(course.grade_class(&[]).contains("10 checks to run, 0 known"));
    let whole = course.gradebook();
    assert!(!course.root.join("target").exists(), "CARGO_TARGET_DIR was not honoured");

    // As a kill would leave it: one outcome is cut short, and two were never written.
    let saved = course.scratch().join("outcomes");
    let outcomes = files(&saved);
    write(saved.join(&outcomes[0]), "\"Pas");
    outcomes[1..3].iter().for_each(|file| fs::remove_file(saved.join(file)).unwrap());
    write(course.scratch().join("run-killed/graded"), "");
    assert!(course.grade_class(&[]).contains("3 checks to run, 7 known"));
    let left: Vec<_> = course.scratch().read_dir().unwrap().flatten().map(|it| it.path()).collect();
    assert_eq!(Vec::from_iter(left.iter().filter(|path| path.is_dir())), [&saved]);
    assert_eq!(course.gradebook(), whole);

    // With another answer comes another seed.
    write(course.student("bo").join(place("gallery")), attempt("gallery"));
    assert!(course.grade_class(&[]).contains("5 checks to run, 5 known"));
    assert_eq!(course.report("bo")["score"], 55);

    // A check that is broken is not the students' fault.
    let shared = course.root.join("lessons/lesson01/src/checks/gallery.rs");
    write(&shared, read(&shared) + "const BROKEN: u8 = ();");
    let told = course.run(&["grade", "--class", "class"], 2);
    assert!(told.contains("gallery does not build, even from its starter"), "{told}");
}

#[test]
#[ignore = "builds crates"]
fn files_as_students_save_and_pack_them() {
    let course = Course::new();
    let student = |name: &str| course.student("Homework 1").join(name);
    let (right, wrong, usual) = (reference("gallery"), attempt("gallery"), place("gallery"));
    let untouched = starter("gallery");
    let windows = format!("\u{feff}{}", right.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    let mut header = tar::Header::new_gnu();
    header.set_size(right.len() as u64);
    tar.append_data(&mut header, &usual, right.as_bytes()).unwrap();
    let tar = tar.into_inner().unwrap().finish().unwrap();
    let zip = |name: &str| zip_of([(name, &right)]);
    let nested = (0..3).fold(zip("gallery.rs"), |inner, _| zip_of([("in.zip", inner)]));
    let outside = course.root.join("outside/gallery.rs");

    let checking = "debug_assert!(super::graph_bytes::is_mine()); Ok(())";
    let uses_another = right.replacen("Ok(())", checking, 1);
    write(course.student("__MACOSX/Homework 1/._x"), [0]);
    write(course.student("rubric.pdf"), [0]);
    let files: &[(&str, &[u8])] = &[
        ("backslashes.zip", &zip(&usual.replace('/', "\\"))),
        ("bomb.zip", &zip_of([("gallery.rs", vec![b' '; 2 << 20])])),
        ("by_2027_1_date.zip", &zip("gallery.rs")),
        ("cy_2027_1_date.zip", &zip(&format!("{}/gallery.rs", "long".repeat(300)))),
        ("copy/gallery.rs", wrong.as_bytes()),
        ("copy/gallery (1).rs", right.as_bytes()),
        ("damaged/work.zip", &zip("gallery.rs")[..100]),
        ("dash/gallery-1.rs", right.as_bytes()),
        (
            "escape.zip",
            &zip_of([
                ("../../../../../../x/gallery.rs", &right),
                (outside.to_str().unwrap(), &right),
            ]),
        ),
        (&format!("final/{usual}"), wrong.as_bytes()),
        ("final/final/gallery.rs", right.as_bytes()),
        (&format!("latin/{usual}"), b"// caf\xe9"),
        ("one lesson/Lesson1/Gallery.RS", right.as_bytes()),
        ("misnamed/main.rs", right.as_bytes()),
        ("misnamed/notes.pdf", &[0]),
        ("nested.zip", &nested),
        (&format!("next to starter/{usual}"), untouched.as_bytes()),
        ("next to starter/gallery.rs", right.as_bytes()),
        ("rar/work.rar", &[0]),
        ("renamed/ana_gallery.rs", right.as_bytes()),
        ("resubmitted.zip", &zip_of([(&usual, &wrong)])),
        ("resubmitted (1).zip", &zip(&usual)),
        ("short/lesson01/src/gallery.rs", right.as_bytes()),
        ("short/lesson01/src/scenario.rs", &[0]),
        ("short/lesson01/src/checks/gallery.rs", &[0]),
        ("short/lesson01/src/exercises/saliency.rs", &[0]),
        ("tar.tar.gz", &tar),
        ("text/gallery.rs.txt", windows.as_bytes()),
        (&format!("untouched/{usual}"), untouched.as_bytes()),
        ("untouched/engine/src/gallery.rs", &[0]),
        ("untouched/solutions/lesson01/src/exercises/gallery.rs", right.as_bytes()),
        ("unused/gallery.rs", &utf16),
        ("uses another/gallery.rs", uses_another.as_bytes()),
        ("uses another/graph_bytes.rs", b"pub fn is_mine() -> bool { true }"),
        ("uses other/gallery.rs", uses_another.as_bytes()),
        ("uses other/graph_bytes.rs", b"pub fn is_mine() -> bool { false }"),
        ("unused/helper.rs", &[0]),
        ("unused/plots.zip", &zip("plot.png")),
        (&format!("Zoë Ñ. 李/my work (2)/{usual}"), right.as_bytes()),
        (&format!("Zoë Ñ. 李/__MACOSX/{usual}"), &[0xff]),
    ];
    files.iter().for_each(|(name, bytes)| write(student(name), bytes));

    let told = course.grade_class(&["--exercises", "gallery"]);
    assert!(told.contains("note: rubric.pdf is not a folder or an archive"), "{told}");
    assert!(!outside.exists());
    let expected = [
        ("Zoë Ñ. 李", "15", ""),
        ("backslashes", "15", ""),
        ("bomb", "0", "bomb.zip/gallery.rs is refused: it is larger than the limit of 1 MiB."),
        ("by_2027_1_date", "15", ""),
        ("copy", "15", "gallery (1).rs was graded, not gallery.rs."),
        ("cy_2027_1_date", "0", "has a path of more than 1024 bytes"),
        ("damaged", "0", "work.zip is not unpacked"),
        ("dash", "15", ""),
        ("escape", "15", ""),
        ("final", "15", "final/gallery.rs was graded, not lessons/"),
        ("latin", "0", "gallery.rs is refused: it is not UTF-8"),
        ("misnamed", "0", "Not used: main.rs, notes.pdf. Not attempted: lesson01."),
        ("nested", "0", "is inside 3 archives, the limit"),
        ("next to starter", "15", "Graded in place of an untouched starter: gallery.rs."),
        ("one lesson", "15", ""),
        ("rar", "0", "work.rar is not unpacked: only zip, tar and tar.gz"),
        ("renamed", "15", "ana_gallery.rs was taken for lesson01/gallery."),
        (
            "resubmitted",
            "15",
            "resubmitted (1).zip/lessons/lesson01/src/exercises/gallery.rs was graded",
        ),
        ("short", "15", ""),
        ("tar", "15", ""),
        ("text", "15", ""),
        ("untouched", "0", "solutions is not read"),
        ("unused", "15", "Not used: helper.rs, plots.zip."),
        ("uses another", "15", ""),
        ("uses other", "0", ""),
    ];
    let gradebook = course.gradebook();
    assert_eq!(gradebook.len(), expected.len() + 1, "{told}");
    for (row, (name, score, note)) in gradebook[1..].iter().zip(expected) {
        assert_eq!(row[..2], [name, score], "{row:?}");
        assert!(row[4].contains(note) && row[4].is_empty() == note.is_empty(), "{row:?}");
    }
    assert_eq!(mark(&course.report("damaged"), "gallery")["status"], "failed");
    assert_eq!(mark(&course.report("dash"), "gallery")["file"], "gallery-1.rs");
}

#[test]
#[ignore = "builds crates"]
fn overrides_survive_a_regrade_and_the_summary_tells_of_the_class() {
    let course = Course::new();
    let manifest = course.root.join("lessons/lesson01/lesson.yaml");
    write(&manifest, read(&manifest).replacen("points: 10", "points: 0", 1));
    for (student, name, text) in [
        ("ana", "graph_bytes", reference("graph_bytes")),
        ("ana", "gallery", reference("gallery")),
        ("bo", "gallery", attempt("gallery")),
        ("bo", "graph_bytes", starter("graph_bytes")),
        ("cy*", "gallery", attempt("gallery")),
        ("cy*", "graph_bytes", starter("graph_bytes")),
    ] {
        write(course.student(student).join(place(name)), text);
    }
    let overrides = "version: 1
overrides:
  - { student: aña, points: 12, reason: two days late }
  - { student: bo, exercise: 01/gallery, points: 5 }
  - { student: bo, exercise: saliency, points: 15 }";
    write(course.root.join("overrides.yaml"), overrides);
    let chosen = ["--exercises", "01/graph_bytes,gallery", "--summary", "summary.md"];
    for again in ["--jobs=2", "--fresh"] {
        course.grade_class(&[&chosen[..], &["--overrides", "overrides.yaml", again]].concat());
        let rows =
            course.gradebook().into_iter().map(|row| [&row[..3], &row[4..]].concat().join("|"));
        assert_eq!(
            Vec::from_iter(rows),
            [
                "student|score|max_score|notes|lesson01/graph_bytes|lesson01/gallery",
                "ana|12|15|Overridden: the score is 12 in place of 15 (two days late).|0|15",
                "bo|5|15|Overridden: lesson01/gallery is 5 in place of 0. Not attempted: lesson01/graph_bytes.|0|5",
                "cy*|0|15|Not attempted: lesson01/graph_bytes.|0|0",
            ]
        );
    }
    assert_eq!(mark(&course.report("ana"), "graph_bytes")["passed"], true);

    let summary = read(course.root.join("summary.md"));
    for line in [
        "| lesson01/graph_bytes | 1 (33%) | 0 | 2 | 0 |  |\n",
        "| lesson01/gallery | 1 (33%) | 2 | 0 | 0 | 2 × Memory grows too fast from batch to batch",
        "|---|---|\n| bo; cy&#42; | lesson01/gallery |\n",
    ] {
        assert!(summary.contains(line), "{summary}");
    }
}

#[test]
fn a_run_that_fails_leaves_no_earlier_report() {
    let course = Course::new();
    write(course.student("ana/gallery.rs"), [0]);
    let json = r#"{ "version": 1, "score": 0, "exercises": [] }"#;
    for (file, earlier, arguments) in [
        ("json", json, "grade class --lessons 99 --json json"),
        ("results", r#"{ "score": 5.0, "tests": [] }"#, "grade nowhere --gradescope results"),
        ("xml", r#"<?xml?><testsuites><testsuite name="lesson01"/>"#, "grade nowhere --junit xml"),
        ("ana/report.json", json, "grade --class class --reports . --overrides no"),
    ] {
        write(course.root.join(file), earlier);
        course.run(&arguments.split(' ').collect::<Vec<_>>(), 2);
        assert!(!course.root.join(file).exists(), "{arguments}");
    }
}

#[test]
fn a_mistake_in_the_command_is_named() {
    let course = Course::new();
    write(course.root.join("empty/notes.txt"), [0]);
    write(course.root.join("work.zip"), [0]);
    write(course.root.join("roster.xlsx"), zip_of([("xl/workbook.xml", "")]));
    write(course.root.join("roster.xls"), b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1");
    write(course.student("ana/gallery.rs"), [0]);
    write(
        course.root.join("roster.csv"),
        "Student,ID,Section,Lab (1)\nPoints Possible,,,5\nBo,7,A,",
    );
    for (name, entry) in [
        ("stranger", "student: anna, points: 1"),
        ("too-many", "student: ana, exercise: gallery, points: 16"),
        ("twice", "student: ana, points: 1 }, { student: ana, points: 2"),
    ] {
        write(course.root.join(name), format!("version: 1\noverrides: [{{ {entry} }}]"));
    }
    for (arguments, cause) in [
        ("grade nowhere", "there is no folder nowhere"),
        ("grade work.zip", "cannot read work.zip"),
        ("grade class --lessons 01,99", "there is no lesson99"),
        ("grade class --exercises galery", "there is no exercise \"galery\""),
        ("grade class --json class", "cannot write class: it is a folder"),
        ("grade class --csv grades.csv", "cannot be used with"),
        ("grade --class empty", "has no folder for any student"),
        ("grade --class nowhere", "cannot list nowhere"),
        ("grade --class class --roster roster.csv", "nobody who handed in work is on the roster"),
        ("grade --class class --roster roster.csv --csv roster.csv", "roster.csv: it exists"),
        ("grade work.zip --json ./work.zip", "work.zip: it exists"),
        ("grade class --markdown class/ana/gallery.rs", "gallery.rs: it exists"),
        ("grade class --json out --junit class/../out", "it is also the output out"),
        ("grade --class class --reports . --csv ana/report.md", "it is also the output ana/"),
        ("grade --class class --roster roster.xlsx", "roster.xlsx is a workbook"),
        ("grade --class class --roster roster.xls", "roster.xls is a workbook"),
        ("grade --class class --overrides stranger", "\"anna\": no student has this name"),
        ("grade --class class --overrides too-many", "full marks are 15"),
        ("grade --class class --overrides twice", "the same entry twice"),
    ] {
        let told = course.run(&arguments.split(' ').collect::<Vec<_>>(), 2);
        assert!(told.contains(cause), "{arguments}: {told}");
    }
}
