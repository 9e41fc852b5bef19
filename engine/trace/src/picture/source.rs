//! The lines of the program to show at a step.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::panic::Location;
use std::path::Path;

use serde_json::{Value, json};

use super::data::Shared;
use crate::segments::Map;
use crate::source;

const LINES_ABOVE: usize = 8;
const LINES_BELOW: usize = 1;
/// Besides the step's surroundings, the lines that made the most of the live bytes.
const MAKERS: usize = 3;
const MAX_LINE_LENGTH: usize = 160;

#[derive(Default)]
pub(super) struct Sources(HashMap<&'static str, Vec<String>>);

impl Sources {
    /// An absolute path is a library's, and is on some machines only.
    fn of(&mut self, file: &'static str) -> &[String] {
        self.0.entry(file).or_insert_with(|| {
            let text = Some(file).filter(|file| !Path::new(file).has_root()).and_then(source::read);
            let cut = |line: &str| line.chars().take(MAX_LINE_LENGTH).collect();
            text.unwrap_or_default().lines().map(cut).collect()
        })
    }
}

/// The lines around `here`, each with the live bytes that it made.
pub(super) fn lines(
    here: Option<&'static Location<'static>>,
    label: Option<&str>,
    map: &Map,
    sources: &mut Sources,
    shared: &mut Shared,
) -> Value {
    let key = |place: &'static Location<'static>| (place.file(), place.line() as usize);
    let mut made: BTreeMap<(&str, usize), usize> = BTreeMap::new();
    for live in map.live.values() {
        if let Some((_, place)) = live.made_by {
            *made.entry(key(place)).or_default() += live.size;
        }
    }
    let mut shown: Vec<(&'static str, usize)> = made.keys().copied().collect();
    shown.sort_by_key(|place| Reverse(made[place]));
    shown.truncate(MAKERS);
    let here = here.map(key).map(|(file, line)| {
        (file, label.and_then(|label| line_of_label(sources.of(file), line, label)).unwrap_or(line))
    });
    if let Some((file, line)) = here {
        shown.extend(surroundings(sources.of(file), line).map(|number| (file, number)));
    }
    shown.sort_by_key(|&(file, line)| (short(file), line));
    shown.dedup();

    let describe = |place @ (file, line): (&'static str, usize)| {
        let text = sources.of(file).get(line - 1).cloned().unwrap_or_default();
        if text.trim_start().starts_with("// ANCHOR") {
            return None;
        }
        let (quote, bytes) =
            (shared.add(json!([short(file), line, text])), made.get(&place).unwrap_or(&0));
        Some(shared.add(json!([quote, bytes, Some(place) == here])))
    };
    shown.into_iter().filter_map(describe).collect()
}

/// A helper that is given its label takes all its steps on one line. The line that has the label
/// says more: the next one in the same function, or else the only one in the file.
fn line_of_label(text: &[String], step: usize, label: &str) -> Option<usize> {
    if text.get(step - 1)?.contains('"') {
        return None;
    }
    let has_label = |&number: &usize| {
        let line = &text[number - 1];
        let mut strings = line.split('"').skip(1).step_by(2);
        !line.contains("Program::new") && strings.any(|string| is_label(string, label))
    };
    let mut below = (step..=text.len()).take_while(|&number| !text[number - 1].starts_with('}'));
    let all: Vec<usize> = (1..=text.len()).filter(has_label).collect();
    below.find(has_label).or(all.first().copied().filter(|_| all.len() == 1))
}

/// Whether a string is the label, or a format such as `step {number}` that gives it.
fn is_label(string: &str, label: &str) -> bool {
    match string.strip_suffix('}').and_then(|string| string.split_once('{')) {
        Some((start, _)) => {
            label.strip_prefix(start).is_some_and(|rest| rest.parse::<u64>().is_ok())
        }
        None => string == label,
    }
}

/// It stops at a blank line and at the ends of the function, so the next program stays unseen.
fn surroundings(text: &[String], line: usize) -> impl Iterator<Item = usize> {
    let is_inside = move |number: &usize| {
        text.get(number - 1).is_some_and(|text| text.starts_with([' ', '\t']))
    };
    let above = (1..line).rev().take(LINES_ABOVE).take_while(is_inside);
    above.chain([line]).chain((line + 1..).take(LINES_BELOW).take_while(is_inside))
}

/// The path from the crate's `src`, as explanations give it.
fn short(file: &str) -> String {
    let path = format!("/{}", source::portable(file));
    path.rsplit("/src/").next().unwrap_or_default().trim_start_matches('/').into()
}

#[test]
fn a_step_that_a_helper_takes_is_shown_at_its_label() {
    let text = r#"fn f() {
    let show = |label| trace.step(label);
    show("first");
    trace.step("own");
}
fn g() { report("first"); report(format!("pass {n}")); report("twice"); }
fn h() { report("twice"); }"#;
    let text: Vec<String> = text.lines().map(String::from).collect();
    let lines = ["first", "pass 12", "twice", "pass"].map(|label| line_of_label(&text, 2, label));
    assert_eq!(lines, [Some(3), Some(6), None, None]);
    assert_eq!(line_of_label(&text, 4, "first"), None);
}
