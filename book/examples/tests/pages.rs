//! mdbook turns a missing anchor into empty text and only logs a missing file, so this catches
//! both, along with dead links and code that was typed into a page.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag};

fn pages(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let found = paths.flat_map(|path| if path.is_dir() { pages(&path) } else { vec![path] });
    found.filter(|path| path.extension().is_some_and(|ending| ending == "md")).collect()
}

/// Each stretch of `text` that lies between `open` and `close`.
fn between<'a>(text: &'a str, open: &'a str, close: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(open).skip(1).filter_map(move |rest| Some(rest.split_once(close)?.0))
}

/// Where the links and images of a page lead.
fn links(text: &str) -> impl Iterator<Item = String> {
    Parser::new_ext(text, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            Some(dest_url.into_string())
        }
        _ => None,
    })
}

fn include_fault(folder: &Path, target: &str) -> Option<String> {
    let (file, anchor) = target.split_once(':').unwrap_or((target, ""));
    let Ok(text) = fs::read_to_string(folder.join(file)) else {
        return Some(format!("includes {file}, which is missing"));
    };
    let is_mark = |line: &str, mark: &str| {
        let name = line.split_once(mark).and_then(|(_, rest)| rest.split_whitespace().next());
        name == Some(anchor)
    };
    let lines: Vec<&str> = text.lines().collect();
    let start = lines.iter().position(|line| is_mark(line, "ANCHOR:"));
    let end = lines.iter().position(|line| is_mark(line, "ANCHOR_END:"));
    let included = match (start, end) {
        _ if anchor.is_empty() => &lines[..],
        (Some(start), Some(end)) if start < end => &lines[start + 1..end],
        _ => return Some(format!("includes the anchor {anchor}, which {file} does not have")),
    };
    included
        .iter()
        .all(|line| line.trim().is_empty())
        .then(|| format!("includes {target}, which is empty"))
}

fn link_fault(page: &Path, target: &str) -> Option<String> {
    if target.contains("://") {
        return None;
    }
    let (file, fragment) = target.split_once('#').unwrap_or((target, ""));
    let path = if file.is_empty() { page.into() } else { page.parent()?.join(file) };
    let Ok(bytes) = fs::read(path) else {
        return Some(format!("links to {file}, which is missing"));
    };
    let slug = |heading: &str| {
        let kept = heading
            .trim_start_matches('#')
            .trim()
            .chars()
            .filter(|&c| c.is_alphanumeric() || " -_".contains(c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    let has_heading = String::from_utf8_lossy(&bytes)
        .lines()
        .any(|line| line.starts_with('#') && slug(line) == fragment);
    (!fragment.is_empty() && !has_heading)
        .then(|| format!("links to {target}, which is no heading"))
}

fn faults(page: &Path, text: &str) -> Vec<String> {
    // A page shows an include, and does not perform it, by putting a backslash before it.
    let text = &text.replace("\\{{#include", "");
    let includes = between(text, "{{#include ", "}}")
        .filter_map(|target| include_fault(page.parent()?, target.trim()));
    let links = links(text).filter_map(|target| link_fault(page, &target));
    let code = text
        .split("```")
        .skip(1)
        .step_by(2)
        .filter(|block| block.starts_with("rust") || block.starts_with("python"));
    let typed = code
        .filter(|block| !block.contains("{{#include "))
        .map(|block| format!("has code that no test compiles: {block}"));
    includes.chain(links).chain(typed).map(|fault| format!("{} {fault}", page.display())).collect()
}

fn book() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../src")
}

#[test]
fn every_include_and_link_resolves() {
    let mut pages = pages(&book());
    assert!(pages.len() > 10);
    pages.push(book().join("../../README.md"));
    let all: Vec<String> =
        pages.iter().flat_map(|page| faults(page, &fs::read_to_string(page).unwrap())).collect();
    assert!(all.is_empty(), "{}", all.join("\n"));
}

#[test]
fn every_page_is_in_the_summary() {
    let summary = fs::read_to_string(book().join("SUMMARY.md")).unwrap();
    let listed: Vec<PathBuf> = links(&summary).map(|file| book().join(file)).collect();
    let mut missing = pages(&book());
    missing.retain(|page| !listed.contains(page) && !page.ends_with("SUMMARY.md"));
    assert_eq!(missing, [] as [PathBuf; 0]);
}

#[test]
fn each_kind_of_fault_is_caught() {
    let page = book().join("start.md");
    assert!(
        faults(&page, "{{#include ../examples/tests/book/devices.rs:builder}} [a](setup.md#rust)")
            .is_empty()
    );
    for (text, fault) in [
        ("{{#include nowhere.rs}}", "which is missing"),
        ("{{#include ../examples/tests/book/devices.rs:build}}", "does not have"),
        ("[a](nowhere.md)", "which is missing"),
        ("[a](setup.md#nowhere)", "no heading"),
        ("```rust\nlet x = 1;\n```", "no test compiles"),
    ] {
        assert!(faults(&page, text).concat().contains(fault), "{text}");
    }
}
