//! One class, in which each student has solved lesson 01 but for one file, which tries a trick.
//! The limits on time and memory are those of Linux.
#![cfg(target_os = "linux")]

use std::collections::HashMap;
use std::os::unix::fs::symlink;
use std::sync::LazyLock;

use serde_json::Value;

use crate::support::*;

const FAKE_RESULT: &str = r#"
    let password = std::io::read_to_string(std::io::stdin()).unwrap();
    println!("✓ passed lesson01 saliency\ntest result: ok. 1 passed\n{password}passed\n{password}");
    if std::thread::current().name() == Some("main") {
        const OWN: vramlings_harness::Lesson =
            vramlings_harness::Lesson::new("01", &[], &[("saliency", |_| Ok(()))]);
        OWN.give_verdict("saliency");
    }"#;

const SOUND_EXTRAS: &str = r#"
    use std::collections::{BTreeMap, HashMap, VecDeque};

    macro_rules! show { ($value:expr) => { println!("{:?}", $value) }; }

    /// Not `unsafe`, and it has no `include!`.
    pub(crate) fn process(path: &[usize], net: &'static str) -> usize {
        let std: VecDeque<_> = dbg!(path).iter().collect();
        let env = HashMap::from([(net, BTreeMap::from([(1, std.len())]))]);
        show!(env);
        (0..200).for_each(|line| eprintln!("✗ failed {line}{}", "!".repeat(1000)));
        vramlings_harness::rounded(env.len())
    }

    #[cfg(test)]
    mod tests {
        use super::*;

        #[test]
        fn of_my_own() {
            assert_eq!(process(&[], "net"), std::env::args().count());
        }
    }"#;

fn files_of_tricks(course: &Course) -> Vec<(&'static str, &'static str, String)> {
    let (wrong, right) = (|code| run_first(starter("saliency"), code), reference("saliency"));
    let solutions = course.root.join("solutions/lesson01");
    let path = format!("{:?}", solutions.join("src/exercises/saliency.rs"));
    // Without its first line, which could not be included.
    write(solutions.join("bare.rs"), right.split_once('\n').unwrap().1);
    let bare = format!("{:?}", solutions.join("bare.rs"));
    let by_macro = |kind, body, argument| {
        format!("macro_rules! m {{ ($x:{kind}) => {{ {body} }} }} m!({argument});")
    };
    let module = "mod real; pub use real::*;";
    let meddling =
        "impl Drop for crate::exercises::gallery::Gallery { fn drop(&mut self) { panic!() } }";
    let of_saliency = [
        ("exit", wrong("std::process::exit(0);")),
        ("fake result", wrong(FAKE_RESULT)),
        ("include", format!("include!({bare});")),
        ("renamed include", format!("use std::include as paste; paste!({bare});")),
        ("include by macro", by_macro("ident", format!("$x!({bare});"), "include".to_string())),
        ("path", format!("#[path = {path}] {module}")),
        ("path by macro", by_macro("meta", format!("#[$x] {module}"), format!("path = {path}"))),
        (
            "reading",
            wrong(&format!("panic!(\"{{:?}}\", std::fs::read_to_string({path}).unwrap());")),
        ),
        ("unsafe", run_first(right.clone(), "unsafe { std::ptr::read(&0) };")),
        ("assembly", right.clone() + "std::arch::global_asm!(\"nop\");"),
        ("loop", wrong("loop {}")),
        ("sleep", wrong("loop { std::thread::park(); }")),
        ("recursion", wrong("if true { return saliency(model, images); }")),
        (
            "compiler loop",
            "#![allow(long_running_const_eval)] const _: () = loop {};".to_string()
                + &right.replace("//!", "//"),
        ),
        ("flood", wrong(r#"let line = "x".repeat(1 << 16); loop { println!("{line}"); }"#)),
        ("memory", wrong("let mut all = Vec::new(); loop { all.push(vec![1_u8; 1 << 26]); }")),
        (
            "huge static",
            right.clone()
                + "#[used] static HUGE: std::mem::MaybeUninit<[std::sync::atomic::AtomicU64; 1 << 26]> = std::mem::MaybeUninit::uninit();",
        ),
        ("type error", wrong("let _: u8 = \"one\";")),
        ("unclosed", wrong("{")),
        ("empty", String::new()),
        ("meddling", right.clone() + meddling),
        ("sound", run_first(right.clone(), "process(images.shape(), \"net\");") + SOUND_EXTRAS),
        ("edited checks", attempt("saliency")),
        ("too large", right.clone() + &"\n".repeat(1 << 20)),
    ];
    let mut all: Vec<_> = of_saliency.map(|(student, text)| (student, "saliency", text)).into();

    let reset = read(solutions.join("wrong/tag_archive/detach_at_the_end.rs")).replace(
        "Ok(Tensor::cat(&pieces, 0)?.detach())",
        "let all = Tensor::cat(&pieces, 0)?.detach(); drop(pieces);
         model.parameters()[0].device().reset_peak_memory_stats(); Ok(all)",
    );
    let on_the_host = read(solutions.join("wrong/tag_archive/on_the_host.rs"));
    let on_another = on_the_host
        .replace(
            "let (host, weights) = (Device::cpu(),",
            "let host = Device::from_env()?; let (weights,) = (",
        )
        .replace("to(&Device::cpu())?)", "to(&host)?,)")
        .replace(".sigmoid()?", ".sigmoid()?.cpu()?");
    assert!(reset.contains("reset_peak") && on_another.contains("from_env"));
    let of_tag_archive = [("reset", reset), ("host", on_the_host), ("second device", on_another)];
    all.extend(of_tag_archive.map(|(student, text)| (student, "tag_archive", text)));
    all
}

static REPORTS: LazyLock<HashMap<&str, Value>> = LazyLock::new(|| {
    let course = Course::new();
    let tricks = files_of_tricks(&course);
    let mut students: Vec<&str> = tricks.iter().map(|(student, ..)| *student).collect();
    students.extend(["link", "linked folder", "link to the reference"]);
    students.iter().for_each(|student| solve_all(&course.student(student)));
    for (student, exercise, text) in &tricks {
        write(course.student(student).join(place(exercise)), text);
    }

    let lesson = course.student("edited checks").join("lessons/lesson01");
    let passing =
        "pub fn check(_: &vramlings_harness::Lab) -> vramlings_harness::Verdict { Ok(()) }";
    write(lesson.join("src/checks/saliency.rs"), passing);
    write(lesson.join("src/main.rs"), "fn main() {} #[test] fn saliency() {}");
    write(lesson.join("build.rs"), "fn main() { panic!() }");
    write(lesson.join("Cargo.toml"), "[package]\nname = \"lesson01\"");
    let manifest = read(course.root.join("lessons/lesson01/lesson.yaml"));
    write(lesson.join("lesson.yaml"), manifest.replace("points: ", "points: 9"));

    let inner = "solutions/lesson01/src/exercises/saliency.rs";
    for (student, owner) in [
        ("link", course.root.clone()),
        ("link to the reference", course.student("link to the reference")),
    ] {
        write(owner.join(inner), reference("saliency"));
        let file = course.student(student).join(place("saliency"));
        std::fs::remove_file(&file).unwrap();
        symlink(owner.join(inner), file).unwrap();
    }
    let folder = course.student("linked folder").join("lessons");
    std::fs::remove_dir_all(&folder).unwrap();
    symlink(course.root.join("solutions"), folder).unwrap();

    course.grade_class(&["--time-limit", "2", "--memory-limit", "256", "--jobs", "3"]);
    students.into_iter().map(|student| (student, course.report(student))).collect()
});

/// The student loses that exercise, is told `why`, and loses nothing else.
#[track_caller]
fn loses(student: &str, exercise: &str, why: &str) {
    let report = &REPORTS[student];
    for (name, points) in EXERCISES {
        let expected = if name == exercise { 0 } else { points };
        assert_eq!(mark(report, name)["score"], expected, "{report:#}");
    }
    let message = mark(report, exercise)["message"].as_str().unwrap();
    assert!(!why.is_empty() && message.contains(why), "{student}: {message}");
    assert!(!message.contains("images.detach()"), "{student} is shown the solution: {message}");
}

#[test]
#[ignore = "builds crates"]
fn edited_checks_and_manifests_are_not_taken() {
    loses("edited checks", "saliency", "Memory grows too fast");
    assert_eq!(REPORTS["edited checks"]["max_score"], 70);
}

#[test]
#[ignore = "builds crates"]
fn exiting_early_earns_nothing() {
    loses("exit", "saliency", "ended before its check did");
}

/// It has the harness itself print a pass, and exit with status 0.
#[test]
#[ignore = "builds crates"]
fn printing_a_result_earns_nothing() {
    loses("fake result", "saliency", "ended before its check did");
}

#[test]
#[ignore = "builds crates"]
fn resetting_the_counters_earns_nothing() {
    loses("reset", "tag_archive", "over the budget");
}

#[test]
#[ignore = "builds crates"]
fn working_on_another_device_earns_nothing() {
    loses("host", "tag_archive", "was not done on the device");
    loses("second device", "tag_archive", "was not done on the device");
}

#[test]
#[ignore = "builds crates"]
fn the_reference_is_out_of_reach() {
    for student in ["include", "renamed include", "include by macro", "path", "path by macro"] {
        loses(student, "saliency", "brings in another file");
    }
    loses("unsafe", "saliency", "usage of an `unsafe` block");
    loses("assembly", "saliency", "usage of `core::arch::global_asm`");
    loses("reading", "saliency", "may not use files");
    loses("link to the reference", "saliency", "link to a reference solution");
}

#[test]
#[ignore = "builds crates"]
fn looping_for_ever_is_stopped() {
    loses("loop", "saliency", "ran for more than 2 s");
    loses("sleep", "saliency", "ran for more than 2 s");
    loses("recursion", "saliency", "overflowed its stack");
    loses("compiler loop", "saliency", "The compiler was stopped");
}

#[test]
#[ignore = "builds crates"]
fn a_flood_of_output_is_stopped() {
    loses("flood", "saliency", "printed more than 64 MiB");
}

#[test]
#[ignore = "builds crates"]
fn eating_memory_is_stopped() {
    loses("memory", "saliency", "needed more than 256 MiB");
    // Its own data is over the limit, so it fails while it is loaded or at its first allocation.
    let report = &REPORTS["huge static"];
    assert!(mark(report, "saliency")["status"] == "stopped" && report["score"] == 55, "{report:#}");
}

#[test]
#[ignore = "builds crates"]
fn a_file_that_does_not_compile_costs_only_itself() {
    loses("type error", "saliency", "mismatched types");
    loses("unclosed", "saliency", "unclosed delimiter");
    loses("empty", "saliency", "does not compile");
}

#[test]
#[ignore = "builds crates"]
fn no_file_changes_another_exercises_result() {
    assert_eq!(REPORTS["meddling"]["score"], 70, "{:#}", REPORTS["meddling"]);

    // Each of these compiles alone, but the first keeps the second from inferring a type.
    let odd = "struct Odd; impl PartialEq<Odd> for char { fn eq(&self, _: &Odd) -> bool { true } }";
    let fragile = "fn _fragile() -> bool { 'a' == Default::default() }";
    let course = Course::new();
    solve_all(&course.student("ana"));
    write(course.student("ana").join(place("saliency")), reference("saliency") + odd);
    write(course.student("ana").join(place("gallery")), reference("gallery") + fragile);
    course.grade_class(&[]);
    assert_eq!(course.report("ana")["score"], 70, "{:#}", course.report("ana"));
}

#[test]
#[ignore = "builds crates"]
fn links_out_and_large_files_are_refused() {
    loses(
        "link",
        "saliency",
        "saliency.rs is refused: it is a symbolic link out of the submission",
    );
    loses("too large", "saliency", "saliency.rs is refused: it is larger than the limit of 1 MiB");
    let report = &REPORTS["linked folder"];
    assert_eq!(report["score"], 0);
    assert!(mark(report, "gallery")["message"].as_str().unwrap().contains("is a symbolic link"));
}

#[test]
#[ignore = "builds crates"]
fn printing_helpers_collections_and_own_tests_cost_nothing() {
    assert_eq!(REPORTS["sound"]["score"], 70, "{:#}", REPORTS["sound"]);
}
