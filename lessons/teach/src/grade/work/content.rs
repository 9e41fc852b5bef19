//! What the text of a student's file tells, where its name does not.

use std::collections::BTreeSet;

/// What a file of Rust starts with, and a document, a log or a patch does not.
const STARTS: [&str; 10] =
    ["//", "/*", "#[", "#![", "use ", "pub ", "fn ", "const ", "struct ", "type "];

/// Whether it is plainly Rust, and not something with Rust in it.
pub fn is_source(text: &str) -> bool {
    STARTS.iter().any(|start| text.trim_start().starts_with(start)) && text.contains("fn ")
}

/// Whether they differ only as an editor or `rustfmt` makes them.
pub fn is_same_text(one: &str, other: &str) -> bool {
    let comments = |text: &str| {
        let comments = text.lines().filter_map(|line| Some(line.split_once("//")?.1));
        let words = comments.flat_map(|it| it.trim_start_matches(['/', '!']).split_whitespace());
        words.collect::<String>()
    };
    is_same_code(one, other) && comments(one) == comments(other)
}

/// The same, but the comments may differ too.
pub fn is_same_code(one: &str, other: &str) -> bool {
    without_layout(one) == without_layout(other)
}

fn code(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(|line| line.split("//").next().unwrap_or(line))
}

/// Without spaces, commas, and the braces around a closure's or a match arm's body. Any other braces
/// count, since they can free a tensor. The imports are sorted, as editions order them differently.
fn without_layout(text: &str) -> String {
    let (mut kept, mut is_layout) = (String::new(), Vec::new());
    for character in code(text).flat_map(str::chars) {
        let is_dropped = match character {
            '{' => {
                is_layout.push(kept.ends_with('|') || kept.ends_with("=>"));
                is_layout.last() == Some(&true)
            }
            '}' => is_layout.pop() == Some(true),
            _ => character == ',' || character.is_whitespace(),
        };
        kept.extend((!is_dropped).then_some(character));
    }
    let (imports, rest): (Vec<_>, Vec<_>) =
        kept.split_inclusive(';').partition(|it| is_an_import(it));
    let mut imports = Vec::from_iter(imports.concat().chars());
    imports.sort();
    String::from_iter(imports) + &rest.concat()
}

/// The statement has no spaces any more.
fn is_an_import(statement: &str) -> bool {
    statement.starts_with("use") && statement.contains("::") && !statement.contains(['(', '='])
}

/// Which of the `starters` it was made from: the one of whose own words it has the greatest share.
pub fn origin(text: &str, starters: &[&str]) -> Option<usize> {
    fn words(text: &str) -> BTreeSet<&str> {
        code(text).flat_map(|it| it.split(|it: char| !it.is_alphanumeric() && it != '_')).collect()
    }
    let (found, starters) = (words(text), Vec::from_iter(starters.iter().map(|it| words(it))));
    let is_own = |word: &&&str| starters.iter().filter(|it| it.contains(**word)).count() == 1;
    let share = |starter: &BTreeSet<&str>| {
        let own = Vec::from_iter(starter.iter().filter(is_own));
        1000 * own.iter().filter(|word| found.contains(**word)).count() / own.len().max(1)
    };
    let shares = Vec::from_iter(starters.iter().map(share));
    let best = shares.iter().max()?;
    let mut winners = (0..shares.len()).filter(|&at| shares[at] == *best);
    winners.next().filter(|_| winners.next().is_none())
}

#[test]
fn layout_is_no_change_but_a_scope_or_a_comment_is() {
    let starter = "// A b\nfn f(a: u8) { let x = g(|y| y, a); h(); }";
    let reflowed =
        "// A\n// b\nfn f(\n\ta: u8,\n) {\n\tlet x = g(\n|y| {\ny\n},\na,\n);\n\n h();\n}\n";
    assert!(is_same_text(starter, reflowed));
    assert!(is_same_text("use a::{b, C};\nuse d::e;", "use d::e;\nuse a::{C, b};"));
    let remarked = starter.replace("A b", "I give up");
    assert!(is_same_code(starter, &remarked) && !is_same_text(starter, &remarked));
    for (from, to) in [("let x = g(|y| y, a);", "{ let x = g(|y| y, a); }"), ("h();", "// h();\n")]
    {
        assert!(!is_same_code(starter, &starter.replace(from, to)), "{to}");
    }
}

#[test]
fn every_answer_to_a_fine_tune_is_traced_to_its_lesson() {
    use vramlings_runner::{course::Course, files, starters::Starters, text};

    // A handout lacks the solutions, and may lack the lessons.
    let Ok(lessons) = Course::find().unwrap().lessons(&["15".into(), "16".into()]) else { return };
    let starters = Vec::from_iter(lessons.iter().map(|it| Starters::read(it).unwrap().exercises));
    let starters = Vec::from_iter(starters.iter().map(|it| it["fine_tune"].as_str()));
    for (at, lesson) in lessons.iter().enumerate() {
        let answers = files::under(&lesson.solutions, |_| true).unwrap_or_default();
        for (name, path) in answers.iter().filter(|it| it.0.contains("fine_tune")) {
            assert_eq!(origin(&text::read(path).unwrap(), &starters), Some(at), "{name}");
        }
    }
}
