//! An instructor's private lesson.

use crate::support::*;

const EXERCISE: &str = "lesson60/src/exercises/glance.rs";

fn course_with_lesson_60() -> Course {
    let course = Course::new();
    course.run(&["new-lesson", "60", "--title", "Ours: \"été\" [1]", "--exercise", "glance"], 0);
    course
}

#[test]
#[ignore = "builds crates"]
fn a_new_lesson_passes_verify_and_is_graded() {
    let course = course_with_lesson_60();
    let verify = |status: i32| {
        let mut verify = vramlings(&course.root);
        verify.args(["verify", "60", "--seeds", "1", "--lint"]).env("VRAMLINGS_DEVICE", "sim");
        expect_status(verify.env("CARGO_TARGET_DIR", target()), status)
    };
    assert!(verify(0).contains("4 answers behave as they should, 0 do not"));
    assert!(!course.root.join("target").exists());

    // What was built before does not count for an answer that has changed.
    let wrong = course.root.join("solutions/lesson60/wrong/glance/copy.rs");
    write(&wrong, read(course.root.join("solutions").join(EXERCISE)));
    assert!(verify(1).contains("wrong/copy: with VRAMLINGS_SEED=0 it passes"));
    write(&wrong, read(&wrong).replace("no_grad(", "return no_grad(").replace("))\n", "));\n"));
    assert!(verify(2).contains("unneeded `return` statement"));

    for (student, source) in [("solved", "solutions"), ("untouched", "lessons")] {
        let text = read(course.root.join(source).join(EXERCISE));
        write(course.student(student).join("lessons").join(EXERCISE), text);
    }
    course.grade_class(&["--lessons", "60"]);
    let scores: Vec<_> = course.gradebook().iter().map(|row| row[..3].join(",")).collect();
    assert_eq!(scores[1..], ["solved,10,10", "untouched,0,10"]);
}

#[test]
#[ignore = "builds crates"]
fn only_the_mutants_that_pass_are_listed() {
    let course = course_with_lesson_60();
    let solution = course.root.join("solutions").join(EXERCISE);
    write(&solution, read(&solution).replace("no_grad(", "drop(weights.clone()); no_grad("));
    let told = course.run(&["verify", "60", "--mutants", "--seeds", "1"], 0);
    assert!(told.contains("lesson60 glance: 1 of "), "{told}");
    assert!(
        told.contains("`drop(weights.clone());` is dropped") && !told.contains("127"),
        "{told}"
    );
}

#[test]
fn a_new_lesson_is_handed_out_without_its_solution() {
    let course = course_with_lesson_60();
    let (solution, starter) =
        ["solutions", "lessons"].map(|it| course.root.join(it).join(EXERCISE)).into();
    let untouched = read(&starter);
    write(&starter, read(&solution));
    course.run(&["handout", "out", "--lessons", "60"], 0);
    let out = course.root.join("out");
    assert_eq!(read(out.join("lessons").join(EXERCISE)), untouched);
    assert!(read(out.join("book/src/SUMMARY.md")).contains("(lessons/60.md)"));
    assert!(!read(out.join("book/src/lessons/60.md")).contains("Solution"));

    write(course.root.join("lessons/lesson60/src/notes.rs"), read(&solution).replace("    ", "\t"));
    let told = course.run(&["handout", "again", "--lessons", "60"], 2);
    assert!(told.contains("lessons/lesson60/src/notes.rs holds the code of"), "{told}");
    assert!(!course.root.join("again").exists());
}

#[test]
fn a_new_lesson_takes_a_number_that_the_course_never_will() {
    let course = Course::new();
    assert!(!course.run(&["new-lesson"], 0).contains("later release"));
    assert!(course.root.join("lessons/lesson50").exists());
    assert!(course.run(&["new-lesson", "30"], 0).contains("may have a lesson 30 too"));
    assert!(course.run(&["renumber", "30", "50"], 2).contains("exists already"));
    course.run(&["renumber", "30"], 0);

    let made_so = Course::new();
    for _ in 0..2 {
        made_so.run(&["new-lesson"], 0);
    }
    assert_eq!(files(&course.root), files(&made_so.root));
    for file in files(&course.root).iter().filter(|file| !file.starts_with("engine")) {
        assert_eq!(read(course.root.join(file)), read(made_so.root.join(file)), "{file:?}");
    }
}

#[test]
#[ignore = "builds crates"]
fn verify_fails_for_what_grading_would_not_pass() {
    let course = course_with_lesson_60();
    let check = course.root.join("lessons/lesson01/src/checks/saliency.rs");
    write(&check, read(&check) + "use crate::exercises::gallery::Gallery;");
    let solution = course.root.join("solutions").join(EXERCISE);
    let reference = read(&solution);
    let verify = |lesson: &str, status: i32| {
        let mut verify = course.command(&["verify", lesson, "--seeds", "1"]);
        expect_status(verify.env_remove("VRAMLINGS_DEVICE"), status)
    };
    assert!(verify("01", 2).contains("could not find `gallery` in `exercises`"));
    write(&solution, reference.clone() + "const _: &str = include_str!(\"/dev/null\");");
    assert!(verify("60", 2).contains("brings in another file"));
    let reading = "std::fs::read(\"/dev/null\").unwrap(); no_grad(";
    write(&solution, reference.replace("no_grad(", reading));
    assert!(verify("60", 1).contains("may not use files"));
}

#[test]
fn a_lesson_that_cannot_be_made_is_refused() {
    let course = course_with_lesson_60();
    for (arguments, cause) in [
        ("new-lesson 60", "lessons/lesson60 exists already"),
        ("new-lesson ../x", "from 00 to 99"),
        ("new-lesson --exercise loop", "the name loop is taken"),
        ("new-lesson --exercise ../x", "named as a Rust module is"),
        ("handout lessons", "not an empty folder"),
    ] {
        let told = course.run(&arguments.split(' ').collect::<Vec<_>>(), 2);
        assert!(told.contains(cause), "{arguments}: {told}");
    }
    assert!(course.run(&["new-lesson"], 0).contains("lessons/lesson61"));
}
