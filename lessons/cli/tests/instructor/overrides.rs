//! Points that were set by hand stay until the instructor says otherwise.

use crate::support::*;

#[test]
#[ignore = "builds crates"]
fn a_regrade_keeps_the_overrides_which_take_fractions_and_any_spelling() {
    let course = Course::new();
    write(course.student("lopezana_12_900_gallery.rs"), attempt("gallery"));
    let roster = "Student,ID,SIS Login ID,Section,Lab (8)\nPoints Possible,,,,30\n\
                  \"Lopez, Ana\",12,alopez,A,\n\"Li, Bo\",13,bli@example.edu,A,";
    write(course.root.join("roster.csv"), roster);
    let overrides = |entries: &str| {
        write(course.root.join("by-hand.yaml"), format!("version: 1\noverrides: [{entries}]"));
    };
    let run = |more: &str, status| {
        let line =
            format!("grade --class class --reports reports --roster roster.csv --exercises {more}");
        course.run(&line.split(' ').collect::<Vec<_>>(), status)
    };
    let marks = |more: &str| {
        run(more, 0);
        Vec::from_iter(course.sheet("roster-graded.csv")[2..].iter().map(|row| row[4].clone()))
    };

    overrides(
        "{ student: ANA lopez, exercise: gallery, points: 7.5 }, { student: BLi, points: 0.25 }",
    );
    assert_eq!(marks("gallery --overrides by-hand.yaml"), ["15", "0.5"]);
    assert_eq!(course.report("Lopez, Ana (12)")["score"], 7.5);
    assert_eq!(marks("gallery"), ["15", "0.5"]);
    assert!(run("gallery", 0).contains("by-hand.yaml, as before."));
    assert!(marks("saliency").is_empty());
    assert!(run("gallery,saliency", 2).contains("pass --overrides FILE, or --no-overrides"));

    overrides("{ student: of another section, points: 1 }");
    assert!(run("gallery", 0).contains("by-hand.yaml fit nobody here"));
    std::fs::remove_file(course.root.join("by-hand.yaml")).unwrap();
    assert!(run("gallery", 2).contains("an earlier run had overrides"));
    assert_eq!(marks("gallery --no-overrides"), ["0"]);
    assert_eq!(marks("gallery"), ["0"]);

    // As release 0.1.0 left it.
    let earlier = "student,score,max_score,seed,notes\nana,5,15,1,Overridden: the score is 5.\n";
    write(course.root.join("grades.csv"), earlier);
    assert!(run("gallery --csv grades.csv", 2).contains("the last gradebook had overrides"));
    assert_eq!(read(course.root.join("grades.csv")), earlier);
}
