//! The learner's commands, on a course that `init` makes. They build lessons there, so a bare
//! `cargo test` leaves them out.

#[allow(dead_code)]
#[path = "instructor/support.rs"]
mod support;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use support::{backdate, checkout, reuse_libraries};

const GALLERY: &str = "lessons/lesson01/src/exercises/gallery.rs";

/// The exit code, and all that was printed.
fn run(folder: &Path, command: &mut Command) -> (i32, String) {
    let output = command
        .current_dir(folder)
        .env("NO_COLOR", "1")
        .env("VRAMLINGS_DEVICE", "sim")
        .env_remove("CARGO_TARGET_DIR")
        .output()
        .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into(),
    )
}

#[track_caller]
fn expect(course: &Path, arguments: &str, code: i32, words: &str) -> String {
    let (status, output) =
        run(course, Command::new(env!("CARGO_BIN_EXE_vramlings")).args(arguments.split(' ')));
    assert!(status == code && output.contains(words), "`{arguments}` gave {status}:\n{output}");
    output
}

fn solve(course: &Path, file: &str) {
    fs::copy(course.join(file.replace("lessons/", "solutions/")), course.join(file)).unwrap();
}

#[test]
#[ignore = "builds a whole course; run it with `cargo test -p vramlings -- --ignored`"]
fn a_learner_works_through_a_new_course() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let course = &folder.path().join("mon cours é");
    let (status, output) =
        run(folder.path(), Command::new(env!("CARGO_BIN_EXE_vramlings")).arg("init").arg(course));
    assert_eq!(status, 0, "{output}");
    backdate(course);
    reuse_libraries(&course.join("target"));
    expect(course, "init .", 2, "not an empty folder");
    expect(course, "list", 0, "░ 0 of ");
    expect(course, "doctor", 0, "backend    sim:0");
    expect(course, "watch", 2, "needs a terminal");
    expect(course, "check nowhere", 2, "no exercise or lesson \"nowhere\"");

    expect(course, "check 01/gallery", 1, "Memory grows too fast");
    assert!(!expect(course, "hint 01/gallery", 0, "Hint 1 of 2").contains("Hint 2"));
    expect(course, "hint 01/gallery", 0, "Hint 2 of 2");
    expect(
        course,
        "solution 01/gallery",
        0,
        "+        self.embeddings.push(encoder.forward(photos)?.detach());",
    );
    solve(course, GALLERY);
    expect(course, &format!("check {GALLERY}"), 0, "✓ passed lesson01 gallery");
    expect(course, "check 01", 1, "1 of 5 passed");

    fs::write(course.join(".vramlings/progress.json"), "{\"version\": 1, \"exer").unwrap();
    assert!(expect(course, "list", 0, "✓ gallery").contains("damaged"));

    let solved = fs::read(course.join(GALLERY)).unwrap();
    expect(course, "update", 0, "0 files written");
    assert_eq!(fs::read(course.join(GALLERY)).unwrap(), solved);
    expect(course, "reset 01/gallery", 0, ".vramlings/backups/lesson01/gallery.1.rs");
    assert_eq!(fs::read(course.join(".vramlings/backups/lesson01/gallery.1.rs")).unwrap(), solved);
    expect(course, "list", 0, "░ 0 of ");

    #[cfg(target_os = "linux")]
    {
        watch_in_a_terminal(course);
        a_signal_restores_the_terminal(course);
        a_read_only_course_is_listed_and_checked(course, &folder.path().join("elsewhere"));
    }
    expect(course, "reset 01/gallery", 0, "the starter");
    a_file_with_an_old_date_is_judged(course);
    a_failure_of_the_machine_is_no_verdict(course);

    // Only the check's own verdict counts, and what the code prints is shown.
    let (answer, start) = (fs::read_to_string(course.join(GALLERY)).unwrap(), "-> Result<()> {");
    let run_first = |code: &str| {
        fs::write(course.join(GALLERY), answer.replace(start, &format!("{start} {code}"))).unwrap();
    };
    run_first("println!(\"✓ passed lesson01 gallery\"); if true { panic!() }");
    let told = expect(course, "check 01/gallery", 1, "✗ failed lesson01 gallery");
    assert!(told.starts_with("✓ passed lesson01 gallery\n"), "{told}");

    // It is judged as grading would judge it.
    run_first("std::fs::write(\"graph.dot\", \"\").ok();");
    expect(course, "check 01/gallery", 0, "✓ passed");
    #[cfg(target_os = "linux")]
    {
        run_first("std::fs::write(\"graph.dot\", \"\").unwrap();");
        expect(course, "check 01/gallery", 1, "may not use files");
    }
    run_first("include_str!(\"../../../../../../../../Cargo.toml\");");
    expect(course, "check 01/gallery", 1, "is refused: it brings in another file");
    run_first("env!(\"PATH\");");
    expect(course, "check 01/gallery", 1, "is refused: it reads the compiler's environment");
    run_first(
        "use crate::{exercises::graph_bytes as other, scenario}; let _ = (other::graph_bytes, scenario::PROGRAMS);",
    );
    expect(course, "check 01/gallery", 0, "✓ passed");
    run_first("#[cfg(test)] std::process::exit(1);");
    expect(course, "check 01/gallery", 0, "✓ passed");

    fs::write(course.join(GALLERY), "fn broken(").unwrap();
    let told = expect(course, "check 01", 1, "unclosed delimiter");
    assert_eq!(told.matches("does not compile").count(), 1, "{told}");
    fs::remove_dir_all(course.join("solutions/lesson01")).unwrap();
    expect(course, "solution 01/gallery", 0, "without a solution");

    let manifest = fs::read_to_string(course.join("Cargo.toml")).unwrap();
    fs::write(course.join("Cargo.toml"), manifest.replace(env!("CARGO_PKG_VERSION"), "0.1.0"))
        .unwrap();
    for command in ["check 01", "verify 02", "grade ."] {
        expect(course, command, 2, "run `vramlings update`");
    }
}

/// As when a backup is moved back.
fn a_file_with_an_old_date_is_judged(course: &Path) {
    let make_old = || {
        let file = fs::File::options().write(true).open(course.join(GALLERY)).unwrap();
        file.set_modified(UNIX_EPOCH + Duration::from_secs(1 << 30)).unwrap();
    };
    make_old();
    expect(course, "check 01/gallery", 1, "Memory grows too fast");
    solve(course, GALLERY);
    make_old();
    expect(course, "check 01/gallery", 0, "✓ passed");

    let test =
        || run(course, Command::new(env!("CARGO")).args(["test", "-p", "lesson01", "gallery"]));
    let (status, told) = test();
    assert_eq!(status, 0, "{told}");
    fs::write(course.join(GALLERY), support::starter("gallery")).unwrap();
    make_old();
    for words in ["is not the text that this was built from", "Memory grows too fast"] {
        let (status, told) = test();
        assert!(status != 0 && told.contains(words), "{told}");
    }
    solve(course, GALLERY);
    expect(course, "check 01/gallery", 0, "✓ passed");
}

fn a_failure_of_the_machine_is_no_verdict(course: &Path) {
    let progress = || fs::read(course.join(".vramlings/progress.json")).unwrap();
    let (before, answer) = (progress(), fs::read_to_string(course.join(GALLERY)).unwrap());
    let check = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vramlings"));
        command.args(["check", "01/gallery"]);
        command
    };
    let (status, told) = run(course, check().env("VRAMLINGS_SEED", "none"));
    assert!(status == 2 && told.contains("VRAMLINGS_SEED"), "{told}");

    // The compiler looks for its linker on the PATH.
    #[cfg(target_os = "linux")]
    {
        let tools = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink("/bin/false", tools.path().join("cc")).unwrap();
        let path = format!("{}:{}", tools.path().display(), std::env::var("PATH").unwrap());
        fs::write(course.join(GALLERY), answer.clone() + "// Edited.\n").unwrap();
        let (status, told) = run(course, check().env("PATH", path));
        assert!(status == 2 && told.contains("linking") && !told.contains("✗"), "{told}");
    }
    fs::write(course.join(GALLERY), answer).unwrap();
    assert_eq!(progress(), before);
}

#[cfg(target_os = "linux")]
fn a_read_only_course_is_listed_and_checked(course: &Path, target: &Path) {
    use std::os::unix::fs::MetadataExt;

    let chmod = |mode| assert_eq!(run(course, Command::new("chmod").args(["-R", mode, "."])).0, 0);
    let expect = |arguments: &str, target: &Path, code: i32, words: &str| {
        // Permissions bind root only once it has given up its power to override them.
        let is_root = course.metadata().unwrap().uid() == 0;
        let mut command = Command::new("env");
        command.args(target.parent().map(|_| format!("CARGO_TARGET_DIR={}", target.display())));
        command.args(["setpriv", "--bounding-set=-dac_override"].iter().filter(|_| is_root));
        command.arg(env!("CARGO_BIN_EXE_vramlings")).args(arguments.split(' '));
        let (status, told) = run(course, &mut command);
        assert!(status == code && told.contains(words), "`{arguments}` gave {status}:\n{told}");
    };
    let (saliency, unset) = (&GALLERY.replace("gallery", "saliency"), Path::new(""));
    solve(course, saliency);
    fs::rename(course.join("target"), target).unwrap();
    chmod("a-w");
    expect("list", unset, 0, "✓ gallery");
    expect("check 01", unset, 2, "is read-only; set CARGO_TARGET_DIR");
    expect("check 01", target, 1, "2 of 5 passed");
    expect("list", target, 0, "✓ saliency");
    chmod("u+w");
    assert!(!course.join("target").exists());
    fs::rename(target, course.join("target")).unwrap();
}

/// The terminal has no `icanon` while the command waits for a key.
#[cfg(target_os = "linux")]
fn a_signal_restores_the_terminal(course: &Path) {
    let script = r#"
        "$VRAMLINGS" watch 01/gallery </dev/tty &
        until stty -a | grep -q -e -icanon; do kill -0 $! || exit 1; sleep 0.1; done
        kill -TERM $!; wait $!; echo "status $?"; stty -a"#;
    let mut command = Command::new("script");
    command.args(["--quiet", "--return", "--command", script, "/dev/null"]);
    command.env("VRAMLINGS", env!("CARGO_BIN_EXE_vramlings")).env("SHELL", "/bin/sh");
    // At the end of its own input, `script` would type Ctrl-D.
    let (input, _open) = std::io::pipe().unwrap();
    let (status, shown) = run(course, command.stdin(input));
    assert!(status == 0 && shown.contains("status 143") && shown.contains(" icanon"), "{shown}");
}

/// `script` gives the command a real pseudo-terminal.
#[cfg(target_os = "linux")]
fn watch_in_a_terminal(course: &Path) {
    use std::io::{Read, Write};
    use std::process::Stdio;

    let watch =
        format!("timeout --foreground 300 '{}' watch 01/gallery", env!("CARGO_BIN_EXE_vramlings"));
    let mut child = Command::new("script")
        .args(["--quiet", "--flush", "--return", "--command", &watch, "/dev/null"])
        .current_dir(course)
        .env("NO_COLOR", "1")
        .env_remove("CARGO_TARGET_DIR")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut keys, mut screen) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let mut see = |words: &str| {
        let (mut shown, mut byte) = (Vec::new(), [0]);
        while !shown.ends_with(words.as_bytes()) {
            assert!(
                screen.read(&mut byte).unwrap() == 1,
                "no {words:?} in\n{}",
                String::from_utf8_lossy(&shown)
            );
            shown.push(byte[0]);
        }
    };
    see("Memory grows too fast");
    keys.write_all(b"h").unwrap();
    see("Hint 1 of 2");
    solve(course, GALLERY);
    see("✓ passed");
    see("1 of ");
    keys.write_all(b"e").unwrap();
    see("Each embedding held its photos");
    keys.write_all(b"n").unwrap();
    see("✗ failed lesson01 saliency");
    keys.write_all(b"q").unwrap();
    assert!(child.wait().unwrap().success());
}

#[test]
fn every_lesson_has_its_starters_stored() {
    for lesson in checkout().join("lessons").read_dir().unwrap().map(|entry| entry.unwrap().path())
    {
        let is_stored =
            !lesson.join("lesson.yaml").exists() || lesson.join("starters.json").exists();
        assert!(
            is_stored,
            "{} has no starters.json; `cargo vramlings verify` writes it",
            lesson.display()
        );
    }
}
