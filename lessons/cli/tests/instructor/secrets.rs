//! What students must not learn: the seed, an exam's hints, and the lessons that are not theirs yet.

use std::fs;

use crate::support::*;

const SECRET: &str = ".vramlings/grading/seed.json";

fn grade(course: &Course, answer: &str, more: &[&str]) -> serde_json::Value {
    write(course.student("ana/graph_bytes.rs"), answer);
    let usual = ["grade", "class/ana", "--exercises", "graph_bytes", "--json", "ana.json"];
    course.run(&[&usual, more].concat(), 0);
    json(course.root.join("ana.json"))
}

/// An answer to `graph_bytes` that is right for the shapes of one seed alone, hidden ones too.
pub fn table(course: &Course, seed: u64) -> String {
    // A student can have their own copy of the check print every shape.
    let check = course.root.join("lessons/lesson01/src/checks/graph_bytes.rs");
    let (text, line) = (read(&check), "let predicted =");
    let print = r#"println!("shape {:?}", (batch, features, hidden, classes));"#;
    write(&check, text.replace(line, &format!("{print} {line}")));
    write(course.root.join(place("graph_bytes")), reference("graph_bytes"));
    let mut command = course.command(&["check", "graph_bytes"]);
    command.envs([("VRAMLINGS_SEED", &*seed.to_string()), ("VRAMLINGS_DEVICE", "sim")]);
    let told = expect_status(&mut command, 0);
    write(check, text);

    let shapes = Vec::from_iter(told.lines().filter_map(|line| line.strip_prefix("shape ")));
    format!(
        "{}\npub const fn graph_bytes(a: usize, b: usize, c: usize, d: usize) -> usize {{
            match (a, b, c, d) {{ {} => right(a, b, c, d), _ => 0 }}
        }}",
        reference("graph_bytes").replace("fn graph_bytes", "fn right"),
        shapes.join(" | ")
    )
}

#[test]
#[ignore = "builds crates"]
fn a_table_earns_nothing_and_the_gradebook_lets_a_result_be_repeated() {
    let course = Course::new();
    let for_0 = table(&course, 0);
    assert_eq!(grade(&course, &for_0, &["--seed", "0"])["score"], 10);
    assert_eq!(grade(&course, &for_0, &["--exam"])["score"], 0);
    let first = grade(&course, &for_0, &[]);
    assert_eq!(first["score"], 0);

    course.grade_class(&["--exercises", "graph_bytes"]);
    let seed = &course.gradebook()[1][3];
    assert_eq!(course.report("ana"), first);
    assert_eq!(grade(&course, &for_0, &["--seed", seed, "--fresh"]), first);

    // The seed in a report is of no use for the next attempt.
    let for_that = table(&course, seed.parse().unwrap());
    assert_eq!(grade(&course, &for_that, &["--seed", seed])["score"], 10);
    assert_eq!(grade(&course, &for_that, &[])["score"], 0);
}

#[test]
#[ignore = "builds crates"]
fn each_course_has_its_own_secret_which_neither_git_nor_a_handout_gets() {
    let [course, other] = [Course::new(), Course::new()];
    let seed = |course| grade(course, &starter("graph_bytes"), &[])["seed"].clone();
    assert_eq!(seed(&course), seed(&course));
    assert_ne!(seed(&course), seed(&other));

    let git = |line: &str| {
        expect_status(
            std::process::Command::new("git").args(line.split(' ')).current_dir(&course.root),
            0,
        )
    };
    git("init");
    assert!(!git("status --untracked-files=all").contains(".vramlings"));

    let secret = json(course.root.join(SECRET))["secret"].as_str().unwrap().to_owned();
    course.run(&["handout", "out/students", "--gradescope", "out/autograder.zip"], 0);
    for file in files(&course.root.join("out")) {
        let bytes = fs::read(course.root.join("out").join(&file)).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(&secret), "{file:?}");
    }

    // To draw another in silence would change every student's shapes.
    for (text, cause) in [("{", "cannot use"), (r#"{"version": 2}"#, "needs a newer vramlings")] {
        write(course.root.join(SECRET), text);
        assert!(course.run(&["grade", "class/ana"], 2).contains(cause));
    }
}

#[test]
fn the_secret_survives_an_update() {
    let folder = tempfile::tempdir().unwrap();
    expect_status(vramlings(folder.path()).args(["init", "course"]), 0);
    let (root, text) = (folder.path().join("course"), r#"{"version": 1, "secret": "ab"}"#);
    write(root.join(SECRET), text);
    fs::remove_file(root.join("README.md")).unwrap();
    expect_status(vramlings(&root).arg("update"), 0);
    assert_eq!(read(root.join(SECRET)), text);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "builds crates"]
fn a_read_only_course_keeps_its_secret_in_the_target_folder() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    let course = Course::new();
    write(course.student("ana/gallery.rs"), starter("gallery"));
    let last_line = || {
        let chmod = |mode| fs::set_permissions(&course.root, PermissionsExt::from_mode(mode));
        // Permissions bind root only once it has given up its power to override them.
        let is_root = course.root.metadata().unwrap().uid() == 0;
        let mut command = std::process::Command::new("env");
        command.args(["setpriv", "--bounding-set=-dac_override"].iter().filter(|_| is_root));
        command.args([env!("CARGO_BIN_EXE_vramlings"), "grade", "class/ana"]);
        chmod(0o555).unwrap();
        let told =
            expect_status(command.current_dir(&course.root).env("CARGO_TARGET_DIR", target()), 0);
        chmod(0o755).unwrap();
        told.lines().find(|line| line.contains("with seed")).unwrap().to_owned()
    };
    let while_writable = course.run(&["grade", "class/ana"], 0);
    assert!(while_writable.contains(&last_line()));

    fs::remove_dir_all(course.root.join(".vramlings")).unwrap();
    assert_eq!(last_line(), last_line());
    assert!(course.scratch().join("private/seed.json").exists());
    assert!(!course.root.join(".vramlings").exists());
}

#[test]
fn an_exam_is_handed_out_without_its_seed_and_its_hints() {
    let course = Course::new();
    let manifest = course.root.join("lessons/lesson01/lesson.yaml");
    write(&manifest, read(&manifest) + "# Most forget the graph.\n");
    let command = "handout out --exam --seed 90210555 --gradescope autograder.zip";
    course.run(&command.split(' ').collect::<Vec<_>>(), 0);
    let out = course.root.join("out");
    for file in files(&out) {
        let text = String::from_utf8_lossy(&fs::read(out.join(&file)).unwrap()).into_owned();
        for secret in ["90210555", "Go through the ops one by one", "Most forget"] {
            assert!(!text.contains(secret), "{file:?}");
        }
    }
    assert!(expect_status(vramlings(&out).args(["hint", "gallery"]), 0).contains("has no hints"));
    let autograder = fs::read(course.root.join("autograder.zip")).unwrap();
    assert!(String::from_utf8_lossy(&autograder).contains(" --seed 90210555 --exam "));
}

#[test]
fn a_private_lesson_goes_out_only_when_it_is_named() {
    let course = Course::new();
    for number in ["07", "30", "50"] {
        course.run(&["new-lesson", number, "--title", "Our exam", "--exercise", "glance"], 0);
    }
    let record =
        r#"{"version": 1, "release": "0.2.0", "files": {"lessons/lesson01/lesson.yaml": ""}}"#;
    for (out, options, expected) in [
        ("clone", "", "01 07"),
        ("plain", "", "01"),
        ("named", " --lessons 50", "50"),
        ("graded", " --graded 30", "01 30"),
    ] {
        let command = format!("handout {out}{options}");
        course.run(&command.split(' ').collect::<Vec<_>>(), 0);
        let has = |it: &&str| course.root.join(format!("{out}/lessons/lesson{it}")).exists();
        assert_eq!(
            Vec::from_iter(["01", "07", "30", "50"].into_iter().filter(has)).join(" "),
            expected
        );
        // A course that `init` made knows which lessons it came with.
        write(course.root.join(".vramlings/course.json"), record);
    }
    let plain = course.root.join("plain");
    for file in files(&plain) {
        let text = String::from_utf8_lossy(&fs::read(plain.join(&file)).unwrap()).into_owned();
        assert!(!text.contains("Our exam") && !text.contains("lesson50"), "{file:?}");
    }
    let told = course.run(&["handout", "none", "--exercises", "50/glance"], 2);
    assert!(told.contains("lesson50/glance is not in any of the lessons"), "{told}");
}
