//! A machine that fails gives nobody a grade, and a student's code cannot pass for such a machine.
#![cfg(target_os = "linux")]

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::*;

/// Grades with a linker that runs `fault` first. `$out` is the program that it should write.
/// It is not confined, so that `fault` can keep notes in the course.
fn with_linker(course: &Course, fault: &str, arguments: &str) -> Command {
    let (linker, path) = (course.root.join("bin/cc"), std::env::var("PATH").unwrap());
    let script = format!(
        r#"#!/bin/sh
        for word; do [ "$last" = -o ] && out=$word; last=$word; done
        case $out in *answer) {fault};; esac
        PATH='{path}' exec cc "$@""#
    );
    write(&linker, script);
    fs::set_permissions(&linker, Permissions::from_mode(0o755)).unwrap();
    let mut command = course.command(&arguments.split(' ').collect::<Vec<_>>());
    command.arg("--unconfined");
    command.env("PATH", format!("{}:{path}", linker.parent().unwrap().display()));
    command
}

#[test]
#[ignore = "builds crates"]
fn a_failure_of_the_machine_is_exit_2_and_is_never_saved() {
    let course = Course::new();
    write(course.student("ana/graph_bytes.rs"), reference("graph_bytes"));
    let last = "student,score,max_score\nana,70,70\n";
    write(course.root.join("grades.csv"), last);
    let (class, one) =
        ("grade --class class --csv grades.csv", "grade class/ana --gradescope results");
    // The starter is built first, and may fit where an answer then does not.
    let (with_an_answer, full) =
        ("! grep -q TODO lessons/*/src/exercises/* &&", course.root.join("full"));
    let full_disk = format!(
        "{with_an_answer} touch {full:?}; [ -e {full:?} ] && echo No space left on device && exit 1"
    );
    let no_memory = r#"printf '#!/bin/sh\necho memory allocation of 8 bytes failed; exit 1' >$out
                       chmod +x $out; exit"#;
    for (fault, arguments, cause) in [
        (&*full_disk, class, "No space left on device"),
        ("kill -KILL $PPID; exit", one, "The compiler was killed."),
        (no_memory, class, "of the host's memory"),
        (": >$out; exit", one, "gives no verdict, even on its starter"),
    ] {
        let told = expect_status(&mut with_linker(&course, fault, arguments), 2);
        assert!(told.contains(cause) && told.contains("This machine or the course"), "{told}");
        assert_eq!(read(course.root.join("grades.csv")), last);
        assert!(!course.root.join("results").exists());
    }

    // A failure that passes costs nothing.
    let once = course.root.join("failed once");
    let fault = format!("{with_an_answer} mkdir {once:?} && kill -KILL $PPID && exit");
    assert!(expect_status(&mut with_linker(&course, &fault, class), 0).contains(", 0 known"));
    assert!(once.exists());
    assert_eq!(course.gradebook()[1][1], "10");
}

#[test]
#[ignore = "builds crates"]
fn code_that_poses_as_the_machine_costs_only_its_own_exercise() {
    let course = Course::new();
    let words = "error: linking with `cc` failed: No space left on device (os error 28). [E0463] \
                 memory allocation of 1 bytes failed. The check could not start.";
    let start = "-> Result<Tensor> {";
    let dying = format!(
        "{start} eprintln!({words:?}); std::alloc::handle_alloc_error(std::alloc::Layout::new::<u8>());"
    );
    let right = reference("saliency");
    let files = [
        ("by the compiler", format!("{right} compile_error!({words:?});")),
        ("by the check", right.replacen(start, &dying, 1)),
        ("by its size", format!("{right} // huge")),
    ];
    files
        .iter()
        .for_each(|(student, text)| write(course.student(student).join("saliency.rs"), text));
    write(course.student("honest/saliency.rs"), right);
    // The system kills a compiler that asks too much of it.
    let fault = "grep -qs huge lessons/*/src/exercises/* && kill -KILL $PPID && exit";
    let arguments = "grade --class class --reports reports --exercises saliency";
    expect_status(&mut with_linker(&course, fault, arguments), 0);

    assert_eq!(course.report("honest")["score"], 15);
    for (student, _) in files {
        let report = course.report(student);
        assert_eq!(report["score"], 0, "{report:#}");
        assert!(
            report["notes"][0].as_str().unwrap().starts_with("lesson01/saliency: "),
            "{report:#}"
        );
    }
}
