//! Each format, with a student whose name and messages would be markup in it.
#![cfg(unix)]

use serde_json::json;

use crate::support::*;

const NAME: &str = "=1+1 <b>&\"*a*|\u{1b}[2J";

#[test]
#[ignore = "builds crates"]
fn every_format_holds_the_result_and_keeps_text_as_text() {
    let course = Course::new();
    let submission = course.student(NAME);
    solve_all(&submission);
    let shouting = r#"pub const fn graph_bytes(_: usize, _: usize, _: usize, _: usize) -> usize {
        panic!("\x1b[2J\0</failure>]]>&\u{202e}\n```\n<script>")
    }"#;
    write(submission.join(place("graph_bytes")), shouting);
    let outputs = "--json out/json --junit out/xml --gradescope out/results --markdown out/md";
    let arguments =
        ["grade", submission.to_str().unwrap(), "--seed=0"].into_iter().chain(outputs.split(' '));
    let terminal = course.run(&arguments.collect::<Vec<_>>(), 0)
        + &course.grade_class(&["--summary", "out/summary"]);
    let out = |name| course.root.join("out").join(name);
    let shown_name = NAME.replace('\u{1b}', "\u{fffd}");

    assert!(terminal.contains(&format!("{shown_name}: 60 of 70 points")), "{terminal}");
    assert_eq!(course.gradebook()[1][..2], [format!("'{shown_name}"), "60".into()]);
    for text in ["json", "xml", "results", "md", "summary"]
        .map(|name| read(out(name)))
        .iter()
        .chain([&terminal])
    {
        assert!(!text.contains(['\u{1b}', '\0', '\u{202e}']), "{text}");
    }

    // Version 1 of the JSON. Keys may be added, but these must stay as they are.
    let report = json(out("json"));
    let totals =
        ["version", "student", "seed", "score", "max_score", "notes"].map(|key| &report[key]);
    assert_eq!(json!(totals), json!([1, shown_name, 0, 60, 70, []]));
    let keys = ["lesson", "name", "passed", "score", "max_score", "message"];
    let gallery = keys.map(|key| &report["exercises"][2][key]);
    assert_eq!(json!(gallery), json!(["lesson01", "gallery", true, 15, 15, ""]));
    let message = report["exercises"][0]["message"].as_str().unwrap();
    assert!(message.contains("</failure>]]>&") && message.contains("<script>"), "{message}");

    let xml = read(out("xml"));
    let xml = roxmltree::Document::parse(&xml).unwrap();
    let named = |tag| xml.descendants().filter(|node| node.has_tag_name(tag)).collect::<Vec<_>>();
    assert_eq!(xml.root_element().attribute("name"), Some(&*shown_name));
    assert_eq!(named("testsuite")[0].attribute("failures"), Some("1"));
    assert_eq!((named("testcase").len(), named("failure").len()), (5, 1));
    assert_eq!(named("failure")[0].text(), Some(message));

    let results = json(out("results"));
    assert_eq!(json!([results["score"], results["test_output_format"]]), json!([60, "text"]));
    let first = json!({
        "name": "lesson01 graph_bytes", "score": 0, "max_score": 10, "status": "failed", "output": message
    });
    assert_eq!(results["tests"][0], first);
    assert_eq!(results["visibility"], "visible");

    let markdown = read(out("md"));
    let title = markdown.lines().next().unwrap();
    assert!(title.ends_with("60 of 70 points") && !title.contains(['<', '*', '|', '[']), "{title}");
    assert!(markdown.contains("| lesson01 | `gallery` | ✓ passed | 15 / 15 |"), "{markdown}");
    assert!(markdown.ends_with(&format!("\n````text\n{message}\n````\n")), "{markdown}");
}

#[test]
#[ignore = "builds crates"]
fn an_exam_shows_no_figures_and_every_format_tells_what_was_not_attempted() {
    let course = Course::new();
    let telling = r#"pub const fn graph_bytes(_: usize, _: usize, _: usize, _: usize) -> usize {
        panic!("the shapes are 96 and 60")
    }"#;
    for (name, text) in [
        ("graph_bytes", telling.into()),
        ("freed_by_moving", attempt("freed_by_moving")),
        ("gallery", starter("gallery") + "const BROKEN: u8 = ();"),
        ("saliency", starter("saliency").replace('\n', " \r\n")),
    ] {
        write(course.student("ana").join(place(name)), text);
    }
    let command = "grade class/ana --exam --seed 2027 --json json --junit xml --gradescope results --markdown md";
    let terminal = course.run(&command.split(' ').collect::<Vec<_>>(), 0);
    let [report, xml, results, markdown] =
        ["json", "xml", "results", "md"].map(|name| read(course.root.join(name)));
    for text in [&terminal, &report, &xml, &results, &markdown] {
        assert!(["KiB", "shapes", "too high"].iter().all(|it| !text.contains(it)), "{text}");
        assert!(text.contains("does not compile") && text.contains("Not attempted"), "{text}");
    }
    assert!(results.contains(r#""visibility": "after_published""#) && !markdown.contains("2027"));
    assert!(markdown.contains("| `saliency` | - not attempted | 0 / 15 |"), "{markdown}");
    assert_eq!(xml.matches(r#"type="not attempted""#).count(), 2);
    let report = json(course.root.join("json"));
    assert_eq!(
        json!(EXERCISES.map(|(name, _)| &mark(&report, name)["status"])),
        json!(["failed", "failed", "failed", "not_attempted", "not_attempted"])
    );
}
