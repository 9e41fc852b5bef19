//! One class of 30, in each form that it may come in. A student has the same seed in all of them,
//! so only the first form costs any builds or checks.

use std::collections::HashSet;

use crate::support::*;

const CLASS: std::ops::RangeInclusive<usize> = 101..=130;
/// They are on each roster, and handed in nothing.
const ABSENT: usize = 131;
const EXCUSED: usize = 132;

type Files = Vec<(String, Vec<u8>)>;

/// A student has solved the exercises whose bits are set in their number.
fn has_solved(id: usize, exercise: usize) -> bool {
    CLASS.contains(&id) && (id - 100) >> exercise & 1 == 1
}

fn points(id: usize) -> [u64; 5] {
    [0, 1, 2, 3, 4].map(|at| if has_solved(id, at) { EXERCISES[at].1 } else { 0 })
}

fn score(id: usize) -> u64 {
    points(id).iter().sum()
}

fn out_of_100(id: usize) -> String {
    let text = format!("{:.2}", score(id) as f64 / 0.7);
    text.trim_end_matches('0').trim_end_matches('.').into()
}

/// Each exercise's name and text.
fn work(id: usize) -> Vec<(&'static str, String)> {
    let file = |(at, (name, _)): (usize, &(&'static str, u64))| {
        let text = match (has_solved(id, at), (id + at) % 7) {
            (true, _) => reference(name),
            (false, 0) => return None,
            (false, 1) if at == 2 => starter(name) + "const BROKEN: u8 = ();",
            (false, 2 | 3) => attempt(name),
            (false, _) => starter(name),
        };
        Some((*name, text))
    };
    EXERCISES.iter().enumerate().filter_map(file).collect()
}

/// Half of the class uploads a zip file, and half the files themselves.
fn uploads(id: usize) -> Files {
    if id.is_multiple_of(2) {
        let files =
            work(id).into_iter().map(|(name, text)| (format!("mine/{}", place(name)), text));
        return vec![("my work.zip".into(), zip_of(files))];
    }
    work(id).into_iter().map(|(name, text)| (format!("{name}-1.rs"), text.into())).collect()
}

fn first_name(id: usize) -> String {
    if id == 101 { "=Zoë".into() } else { format!("Ana{id}") }
}

/// What a platform puts in its download, given the start of each name.
fn download(label: impl Fn(usize, usize) -> String) -> Files {
    let of_student = |id| uploads(id).into_iter().enumerate().map(move |(at, file)| (id, at, file));
    CLASS
        .flat_map(of_student)
        .map(|(id, at, (name, bytes))| (label(id, at) + &name, bytes))
        .collect()
}

fn roster(head: &str, row: impl Fn(usize) -> String) -> String {
    (*CLASS.start()..=EXCUSED).fold(head.to_string(), |text, id| text + "\r\n" + &row(id))
}

/// Returns the file to import.
fn grade(course: &Course, class: &str, roster: String, more: &[&str]) -> Vec<Vec<String>> {
    write(course.root.join("roster.csv"), roster);
    let usual = ["grade", "--class", class, "--roster", "roster.csv", "--csv", "grades.csv"];
    let told = course.run(&[&usual, &["--seed", "7"][..], more].concat(), 0);
    assert!(told.lines().any(|line| line.starts_with("0 checks to run")), "{told}");
    course.sheet("roster-graded.csv")
}

fn notes(course: &Course, id: usize) -> String {
    course.gradebook()[id - 100][4].clone()
}

#[test]
#[ignore = "builds crates"]
fn a_class_of_30_gets_the_right_gradebook_in_each_form() {
    let course = Course::new();
    as_folders(&course);
    from_canvas(&course);
    from_moodle(&course);
}

fn as_folders(course: &Course) {
    for id in CLASS {
        let student = course.student(&id.to_string());
        work(id).iter().for_each(|(name, text)| write(student.join(place(name)), text));
    }
    course.grade_class(&["--seed", "7"]);
    let gradebook = course.gradebook();
    assert_eq!(gradebook.len(), 31);
    assert_eq!(
        gradebook[0][..6].join(","),
        "student,score,max_score,seed,notes,lesson01/graph_bytes"
    );
    for (id, row) in CLASS.zip(&gradebook[1..]) {
        assert_eq!(row[..3].join(","), format!("{id},{},70", score(id)));
        assert_eq!(row[5..], points(id).map(|points| points.to_string()));
    }
    assert_eq!(gradebook[1..].iter().map(|row| &row[3]).collect::<HashSet<_>>().len(), 30);
    let [one, other] = ["104", "105"].map(|student| course.report(student));
    assert_ne!(
        mark(&one, "saliency")["message"],
        mark(&course.report("118"), "saliency")["message"]
    );

    // Graded alone and anew, with the seed in the gradebook, a student is told just the same.
    let seed = &gradebook[5][3];
    course.run(&["grade", "class/105", "--seed", seed, "--fresh", "--json", "5.json"], 0);
    assert_eq!(json(course.root.join("5.json")), other);
}

fn from_canvas(course: &Course) {
    let late = |id| if id == 103 { "LATE_" } else { "" };
    let mut files = download(|id, at| format!("lopezana_{}{id}_{id}{at}0_", late(id)));
    // An upload from before a resubmission, and someone who has left the course.
    files.push(("lopezana_107_5_gallery.rs".into(), attempt("gallery").into()));
    files.push(("gone_99_link.html".into(), Vec::new()));
    write(course.root.join("submissions.zip"), zip_of(files));
    let head = "\u{feff}Student,ID,SIS User ID,SIS Login ID,Section,Quiz (8),Lab 1 (9),Current Score\r\n\
                ,,,,,,Manual Posting,\r\n    Points Possible,,,,,5.00,70.00,(read only)";
    let roster = roster(head, |id| {
        let earlier =
            [(EXCUSED, "EX"), (102, "70.00")].iter().find(|it| it.0 == id).map_or("", |it| it.1);
        format!("\"{}, Lopez\",{id},00{id},a{id},CS 1,5.00,{earlier},100", first_name(id))
    });
    let upload =
        grade(course, "submissions.zip", roster, &["--assignment", "Lab 1", "--reports", "canvas"]);

    let upload: Vec<String> = upload.iter().map(|row| row.join("|")).collect();
    assert_eq!(upload[0], "Student|ID|SIS User ID|SIS Login ID|Section|Lab 1 (9)");
    assert_eq!(upload[1], "    Points Possible|||||70");
    assert_eq!(upload[2], "'=Zoë, Lopez|101|00101|a101|CS 1|10");
    for (id, row) in (102..).zip(&upload[3..]) {
        assert_eq!(*row, format!("Ana{id}, Lopez|{id}|00{id}|a{id}|CS 1|{}", score(id)));
    }
    assert_eq!(upload.len(), 32);

    assert_eq!(course.gradebook()[1][..2], ["'=Zoë, Lopez (101)", "10"]);
    assert_eq!(json(course.root.join("canvas/Ana104, Lopez (104)/report.json"))["id"], "104");
    for (id, note) in [
        (102, "lowers the grade from 70.00 to 10"),
        (103, "late"),
        (107, "_gallery-1.rs was graded, not lopezana_107_5_gallery.rs"),
        (ABSENT, "Nothing was handed in."),
        (EXCUSED, "leaves this student alone: the roster has EX."),
        (EXCUSED + 1, "not on the roster"),
    ] {
        assert!(notes(course, id).contains(note), "{id}: {}", notes(course, id));
    }
}

fn from_moodle(course: &Course) {
    let label = |id| format!("{} Lopez_{id}_assignsubmission_file", first_name(id));
    let mut files = download(|id, _| label(id) + "/");
    files.push(("Ana102 Lopez_102_assignsubmission_onlinetext/onlinetext.html".into(), Vec::new()));
    write(course.root.join("downloads/CS1-Lab 1-77.zip"), zip_of(files));
    let head = "Identifier,\"Full name\",\"Email address\",Status,Grade,\"Maximum Grade\",\
                \"Grade can be changed\",\"Last modified (submission)\",\"Last modified (grade)\",\
                \"Feedback comments\"";
    let worksheet = roster(head, |id| {
        let (name, late) = (first_name(id), if id == 103 { " - 2 days late" } else { "" });
        format!("Participant {id},{name} Lopez,a{id}@example.edu,Submitted{late},,100.00,Yes,-,-,")
    });
    let upload = grade(course, "downloads", worksheet, &[]);
    assert_eq!(upload[0], ["Identifier", "Full name", "Last modified (grade)", "Grade"]);
    assert_eq!(upload[1], ["Participant 101", "'=Zoë Lopez", "-", "14.29"]);
    assert_eq!(upload.len(), 31);
    for (id, row) in (101..).zip(&upload[1..]) {
        assert_eq!([&row[0], &row[3]], [&format!("Participant {id}"), &out_of_100(id)]);
    }
    assert!(notes(course, 103).contains("2 days late"));

    // Without folders, unpacked, and with the gradebook's own export, whose IDs are addresses.
    let flat = course.root.join("flat/CS1-Lab 1-77");
    download(|id, _| label(id) + "_")
        .iter()
        .for_each(|(name, bytes)| write(flat.join(name), bytes));
    let head = "\"First name\";\"Last name\";\"ID number\";\"Email address\";\
                \"Assignment: Lab 1 (Real)\";\"Course total (Real)\"";
    let export = roster(head, |id| format!("{};Lopez;;a{id}@example.edu;-;-", first_name(id)));
    let upload = grade(course, "flat", export, &["--seed-by-folder"]);
    assert_eq!(upload[0], ["First name", "Last name", "Email address", "Assignment: Lab 1 (Real)"]);
    assert_eq!(upload.len(), 31);
    for (id, row) in (101..).zip(&upload[1..]) {
        assert_eq!(row[2..], [format!("a{id}@example.edu"), score(id).to_string()]);
    }
}

#[test]
#[ignore = "builds crates"]
fn a_group_shares_its_grade_and_a_folders_earlier_seed_can_be_repeated() {
    let course = Course::new();
    // The group's number is also a participant's.
    write(course.student("Team A_3_assignsubmission_file/gallery.rs"), reference("gallery"));
    write(course.student("cy.li/gallery.rs"), attempt("gallery"));
    let worksheet = "Identifier,Full name,Group,Grade,Maximum Grade,Last modified (grade)\n\
                     Participant 1,Ana,Team A,,15,-\nParticipant 2,Bo,Team A,,15,-\n\
                     Participant 3,Cy Li,Team B,,15,-";
    write(course.root.join("roster.csv"), worksheet);
    let last_seed = |more: &[&str]| {
        course.grade_class(&[&["--exercises", "gallery"], more].concat());
        course.gradebook().pop().unwrap().remove(3)
    };
    let earlier = last_seed(&[]);
    assert_ne!(last_seed(&["--roster", "roster.csv"]), earlier);
    assert_eq!(last_seed(&["--roster", "roster.csv", "--seed-by-folder"]), earlier);
    let grades: Vec<_> =
        course.sheet("roster-graded.csv").into_iter().map(|row| row[3].clone()).collect();
    assert_eq!(grades, ["Grade", "15", "15", "0"]);
}
