//! Killing the command at any moment loses none of a learner's files. `Child::kill` is SIGKILL on
//! Unix, so the command has no chance to tidy up.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value;
use tempfile::TempDir;

const GALLERY: &str = "lessons/lesson01/src/exercises/gallery.rs";
const PROGRESS: &str = ".vramlings/progress.json";
const RECORD: &str = ".vramlings/course.json";

struct Course(TempDir);

impl Course {
    /// Only what `hint` and `reset` read, which is much quicker to make than a whole course.
    fn of_one_lesson() -> Course {
        let course = Course(tempfile::tempdir().unwrap());
        let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        fs::create_dir_all(course.path("lessons/lesson01")).unwrap();
        fs::create_dir(course.path(".vramlings")).unwrap();
        for name in ["Cargo.toml", "lessons/lesson01/lesson.yaml", "lessons/lesson01/starters.json"]
        {
            fs::copy(checkout.join(name), course.path(name)).unwrap();
        }
        course.finish("reset 01/gallery");
        course
    }

    fn whole() -> Course {
        let course = Course(tempfile::tempdir().unwrap());
        course.finish("init .");
        course
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).expect(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).expect(name)
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vramlings"));
        command.args(arguments.split(' ')).current_dir(self.0.path()).stdout(Stdio::null());
        command
    }

    fn finish(&self, arguments: &str) {
        assert!(self.command(arguments).status().unwrap().success(), "`{arguments}` failed");
    }

    /// Kills the command at seeded fractions of the time that a whole run takes. Every other kill
    /// comes as soon as `file` changes, when a write in place would be half done.
    fn kill_often(&self, arguments: &str, file: &str, prepare: impl Fn(), check: impl Fn()) {
        prepare();
        let start = Instant::now();
        self.finish(arguments);
        let whole_run = start.elapsed();

        let size = || fs::metadata(self.path(file)).map(|file| file.len()).ok();
        let (mut random, mut killed) = (fastrand::Rng::with_seed(7), 0);
        for round in 0..20 {
            prepare();
            let (before, mut child) = (size(), self.command(arguments).spawn().unwrap());
            if round % 2 == 0 {
                std::thread::sleep(whole_run.mul_f64(random.f64()));
            } else {
                while size() == before && child.try_wait().unwrap().is_none() {}
            }
            child.kill().unwrap();
            killed += usize::from(!child.wait().unwrap().success());
            check();
        }
        assert!(killed > 0, "`{arguments}` always finished first");
        self.finish(arguments);
        check();
    }
}

/// Long enough that writing it takes a while.
fn learners_work() -> String {
    "// an evening's work\n".repeat(50_000)
}

fn holds(file: &Path, text: &str) -> bool {
    fs::read(file).is_ok_and(|bytes| bytes == text.as_bytes())
}

#[test]
fn reset_leaves_the_work_in_place_or_in_a_backup() {
    let (course, work) = (Course::of_one_lesson(), learners_work());
    let starter = course.read(GALLERY);
    let backup = course.path(".vramlings/backups/lesson01/gallery.1.rs");
    let prepare = || {
        course.write(GALLERY, &work);
        if backup.exists() {
            fs::remove_file(&backup).unwrap();
        }
    };
    course.kill_often("reset 01/gallery", GALLERY, prepare, || {
        let now = course.read(GALLERY);
        assert!(now == work || now == starter && holds(&backup, &work), "the work is lost");
        assert!(!backup.exists() || holds(&backup, &work), "the backup is cut short");
    });
}

#[test]
fn hint_leaves_the_progress_whole() {
    let course = Course::of_one_lesson();
    let passed = "0".repeat(200_000);
    let progress = serde_json::json!({"version": 1, "current": null,
        "exercises": {"lesson01/saliency": {"passed": passed, "hints_shown": 2}}});
    let prepare = || course.write(PROGRESS, &progress.to_string());
    course.kill_often("hint 01/gallery", PROGRESS, prepare, || {
        assert!(course.json(PROGRESS)["exercises"]["lesson01/saliency"]["passed"] == passed);
    });
}

#[test]
#[ignore = "updates a whole course 22 times; run it with `cargo test -p vramlings -- --ignored`"]
fn update_leaves_edits_alone_and_every_file_whole() {
    let (course, work) = (Course::whole(), learners_work());
    let (old, new) = ("an older release\n", course.read("Cargo.lock"));
    let fingerprint: String =
        hmac_sha256::Hash::hash(old.as_ref()).iter().map(|b| format!("{b:02x}")).collect();
    let mut record = course.json(RECORD);
    for name in ["Cargo.lock", GALLERY, "edited-and-dropped.rs"] {
        record["files"][name] = fingerprint.as_str().into();
    }
    let edited = [GALLERY, "edited-and-dropped.rs", "notes.txt"];
    edited.iter().for_each(|name| course.write(name, &work));

    let prepare = || {
        course.write(RECORD, &record.to_string());
        course.write("Cargo.lock", old);
    };
    course.kill_often("update", "Cargo.lock", prepare, || {
        edited.iter().for_each(|name| assert!(holds(&course.path(name), &work), "{name} is lost"));
        assert!([old, &new].contains(&course.read("Cargo.lock").as_str()));
        assert!(course.json(RECORD)["files"][GALLERY].is_string());
    });
    assert_eq!(course.read("Cargo.lock"), new);
}
