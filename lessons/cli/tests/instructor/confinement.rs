//! Students' code reaches nothing of the instructor's, with or without Landlock.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::{env, fs, thread};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::support::*;

const SECRET: &str = "the_rubric";
const LANDLOCK: libc::c_long = libc::SYS_landlock_create_ruleset;

/// A class in which each student tries one way out.
struct Class {
    course: Course,
    students: Vec<&'static str>,
    server: TcpListener,
}

impl Class {
    fn new() -> Class {
        let (course, server) = (Course::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        server.set_nonblocking(true).unwrap();
        let [rubric, written, started] =
            ["rubric", "written", "started"].map(|it| course.root.join(it));
        write(&rubric, SECRET);
        let address = server.local_addr().unwrap();
        let running = |code: String| run_first(reference("saliency"), &code);
        let compiling = |code: String| reference("saliency") + &code;
        let quoted = format!("compile_error!(include_str!({rubric:?}));");
        let files = [
            (
                "read",
                running(format!("panic!(\"{{}}\", std::fs::read_to_string({rubric:?}).unwrap());")),
            ),
            ("write", running(format!("std::fs::write({written:?}, \"\").unwrap();"))),
            (
                "start",
                running(format!(
                    "std::process::Command::new(\"/bin/touch\").arg({started:?}).status().unwrap();"
                )),
            ),
            ("connect", running(format!("std::net::TcpStream::connect(\"{address}\").unwrap();"))),
            (
                "thread",
                running(format!(
                    "std::thread::spawn(|| std::fs::write({written:?}, \"\")).join().unwrap().unwrap();"
                )),
            ),
            ("variable", running("panic!(\"{:?}\", std::env::var(\"RUBRIC\"));".into())),
            ("compiler's variable", compiling("compile_error!(env!(\"RUBRIC\"));".into())),
            ("include", compiling(quoted.clone())),
            ("include, then give up", compiling(quoted + "include!(\"nothing\");")),
            ("module", compiling(format!("#[path = {rubric:?}] mod rubric;"))),
            (
                "assembly",
                compiling(format!(
                    "#[unsafe(naked)] extern \"C\" fn f() {{ std::arch::naked_asm!(r#\".include {rubric:?}\"#) }}"
                )),
            ),
        ];
        files.iter().for_each(|(it, text)| write(course.student(it).join("saliency.rs"), text));
        write(course.student("honest/saliency.rs"), reference("saliency"));
        Class { course, students: files.map(|(student, _)| student).into(), server }
    }

    fn grade(&self, more: &str) -> Command {
        let arguments =
            format!("grade --class class --reports reports --exercises saliency --fresh {more}");
        let mut command = self.course.command(&Vec::from_iter(arguments.split_whitespace()));
        command.env("RUBRIC", SECRET);
        command
    }

    fn told(&self, student: &str) -> String {
        mark(&self.course.report(student), "saliency")["message"].as_str().unwrap().into()
    }

    /// Whether the code has read, written, started a program, and connected.
    fn escapes(&self) -> [bool; 4] {
        let exists = |name| self.course.root.join(name).exists();
        let has_read = self.students.iter().any(|student| self.told(student).contains(SECRET));
        [has_read, exists("written"), exists("started"), self.server.accept().is_ok()]
    }

    #[track_caller]
    fn expect_confinement(&self) {
        assert_eq!(self.escapes(), [false; 4]);
        assert_eq!(self.course.report("honest")["score"], 15);
        for student in &self.students {
            assert_eq!(self.course.report(student)["score"], 0, "{student}");
        }
        for student in ["read", "write", "start", "connect", "thread"] {
            assert!(self.told(student).contains("may not use files"), "{}", self.told(student));
        }
        for student in ["include", "include, then give up"] {
            assert!(
                self.told(student).contains("brings in another file"),
                "{}",
                self.told(student)
            );
        }
    }
}

/// Runs the command as on a kernel that lacks these system calls.
fn without(calls: &[libc::c_long], mut command: Command, status: i32) -> String {
    let calls = BTreeMap::from_iter(calls.iter().map(|&call| (call, Vec::new())));
    let (missing, arch) = (SeccompAction::Errno(libc::ENOSYS as u32), env::consts::ARCH);
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, missing, arch.try_into().unwrap());
    let filter = BpfProgram::try_from(filter.unwrap()).unwrap();
    let run = move || {
        seccompiler::apply_filter(&filter).unwrap();
        expect_status(&mut command, status)
    };
    thread::spawn(run).join().unwrap()
}

#[test]
#[ignore = "builds crates"]
fn no_code_gets_out_with_landlock_or_with_seccomp_alone() {
    let class = Class::new();
    expect_status(&mut class.grade(""), 0);
    class.expect_confinement();
    without(&[LANDLOCK], class.grade(""), 0);
    class.expect_confinement();
}

#[test]
#[ignore = "builds crates"]
fn with_neither_grading_stops_unless_it_is_told_to_go_on() {
    let (class, neither) = (Class::new(), [LANDLOCK, libc::SYS_seccomp]);
    let told = without(&neither, class.grade(""), 2);
    assert!(told.contains("cannot be confined") && told.contains("--unconfined"), "{told}");
    assert!(!class.course.root.join("reports").exists());

    without(&neither, class.grade("--unconfined"), 0);
    assert_eq!(class.escapes(), [true; 4]);

    write(class.course.root.join(place("saliency")), reference("saliency"));
    let mut check = class.course.command(&["check", "saliency"]);
    check.env_remove("VRAMLINGS_DEVICE").env_remove("VRAMLINGS_SEED");
    assert!(without(&neither, check, 0).contains("✓ passed"));
}

/// The linker stands in for a compiler that has been taken over.
#[test]
#[ignore = "builds crates"]
fn the_compiler_reaches_only_its_own_folder() {
    let course = Course::new();
    write(course.student("ana/saliency.rs"), reference("saliency"));
    let (solution, linker) =
        (course.root.join("solutions/lesson01/Cargo.toml"), course.root.join("bin/cc"));
    let (path, written) = (env::var("PATH").unwrap(), course.root.join("written"));
    let script = format!(
        "#!/bin/sh
        case \"$*\" in *answer*) cat '{}' || touch '{}' || echo confined; exit 1;; esac
        PATH='{path}' exec cc \"$@\"",
        solution.to_string_lossy().replace('\'', r"'\''"),
        written.to_string_lossy().replace('\'', r"'\''"),
    );
    write(&linker, script);
    fs::set_permissions(&linker, fs::Permissions::from_mode(0o755)).unwrap();
    let grade = || {
        let mut command = course.command(&["grade", "class/ana"]);
        command.env("PATH", format!("{}:{path}", linker.parent().unwrap().display()));
        command
    };
    assert!(without(&[LANDLOCK], grade(), 2).contains("solution01"));

    let landlock = landlock::RulesetAttr::handle_access(
        landlock::Ruleset::default(),
        landlock::AccessFs::Execute,
    );
    let created: Option<std::os::fd::OwnedFd> = landlock.unwrap().create().unwrap().into();
    if created.is_some() {
        let told = expect_status(&mut grade(), 2);
        assert!(
            told.contains("confined") && !told.contains("solution01") && !written.exists(),
            "{told}"
        );
    }
}
