//! An import changes only the marks that were found, and those of the right students.

use crate::support::*;

/// Returns what was printed, and the rows to import.
fn import(course: &Course, roster: &str, more: &[&str]) -> (String, Vec<String>) {
    write(course.root.join("roster.csv"), roster);
    let usual = ["--exercises", "gallery", "--roster", "roster.csv", "--seed", "1"];
    let told = course.grade_class(&[&usual, more].concat());
    (told, course.sheet("roster-graded.csv").iter().map(|row| row.join("|")).collect())
}

#[test]
#[ignore = "builds crates"]
fn canvas_gets_no_row_for_a_student_without_work() {
    let course = Course::new();
    for (name, text) in [
        ("team_1_12_900_gallery.rs", reference("gallery")),
        ("libo_15_901_gallery.rs", starter("gallery")),
        ("liu_16_902_work.rar", "packed".into()),
        ("ng_17_903_gallery.rs", attempt("gallery")),
    ] {
        write(course.student(name), text);
    }
    // 12 and 13 are the group `Team_1`.
    let roster = "Student,ID,SIS Login ID,Section,Lab 1 (8)\nPoints Possible,,,,\"1,000\"\n\
                  First,1,,A,10.25\n=Lopez,12,-al,A,\nMate,13,,A,\nGone,14,,A,EX\n\
                  \"Li, Bo\",15,,A,\nLiu,16,,A,\nNg,17,,A,";
    let (told, rows) = import(&course, roster, &[]);
    let found = ["'=Lopez|12|-al|A|1000", "Ng|17||A|0"];
    assert_eq!(rows[1], "    Points Possible||||1000");
    assert_eq!(rows[2..], found);
    let left = "  First (1): no work, and the roster has 10.25
  Mate (13): no work; --zero-missing would give 0
  Gone (14): the roster has EX
  Li, Bo (15): no work; --zero-missing would give 0
  Liu (16): no answer could be taken from the files
";
    assert!(told.contains(left), "{told}");

    let (_, rows) = import(&course, roster, &["--zero-missing"]);
    assert_eq!(rows[2..], [["Mate|13||A|0", "Li, Bo|15||A|0"], found].concat());
}

#[test]
#[ignore = "builds crates"]
fn moodles_gradebook_keeps_its_keys_and_its_guard() {
    let course = Course::new();
    for folder in ["Sean OBrien_21", "Di DArcy-Ng_22", "Plus One_23", "Minus One_24"] {
        let file = format!("{folder}_assignsubmission_file/gallery.rs");
        write(course.student(&file), reference("gallery"));
    }
    let roster = "First name,Last name,ID number,Email address,Assignment: Lab (Real),\
                  Course total (Real),Last downloaded from this course
                  Sean,O'Brien,,s@example.edu,-,-,1800000000
                  Ana,Ash,,a@example.edu,40.00,40.00,1800000000
                  Di,D`Arcy-Ng,,d@example.edu,-,-,1800000000
                  Plus,One,,+1@example.edu,-,-,1800000000
                  Minus,One,,'-1@example.edu,-,-,1800000000";
    assert_eq!(
        import(&course, roster, &[]).1,
        [
            "First name|Last name|Email address|Assignment: Lab (Real)|Last downloaded from this course",
            "Sean|O'Brien|s@example.edu|15|1800000000",
            "Di|D`Arcy-Ng|d@example.edu|15|1800000000",
            "Plus|One|+1@example.edu|15|1800000000",
            "Minus|One|-1@example.edu|15|1800000000",
        ]
    );
}

#[test]
#[ignore = "builds crates"]
fn moodles_groups_are_found_by_its_rule_and_never_by_a_participants_number() {
    let course = Course::new();
    let (right, wrong) = (reference("gallery"), attempt("gallery"));
    for (group, text) in [
        ("Default group", &right),
        ("Ramp;D_7", &right),
        ("Team 1-1_8", &right),
        ("Team 11_9", &wrong),
        ("Renamed_6", &right),
    ] {
        write(course.student(&format!("{group}_assignsubmission_file/gallery.rs")), text);
    }
    let roster = "Identifier,Full name,Group,Grade,Maximum Grade,Last modified (grade)
                  Participant 1,Ana,Default group,,15,-\nParticipant 2,Bo,Default group,,15,-
                  Participant 3,Cy,R&D,,15,-\nParticipant 4,Di,Team_1-1,,15,-
                  Participant 5,Ed,Team 11,,15,-\nParticipant 6,Flo,Idle,,15,-";
    let (told, rows) = import(&course, roster, &[]);
    let marks = ["1|Ana|-|15", "2|Bo|-|15", "3|Cy|-|15", "4|Di|-|15", "5|Ed|-|0"];
    assert_eq!(rows[1..], marks.map(|mark| format!("Participant {mark}")));
    assert!(told.contains("Renamed_6_assignsubmission_file is not on the roster"), "{told}");
}
