//! The files that the book's pages include and link to.

use std::collections::BTreeMap;
use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// A course in memory: by path from the root, with `/` between its parts.
pub type Tree = BTreeMap<String, Vec<u8>>;

pub const SUMMARY: &str = "book/src/SUMMARY.md";

/// Where a page finds what it shows of a file that the course was given without.
pub const EXCERPTS: &str = "book/excerpts/";

pub struct Reference {
    /// From the root.
    pub file: String,
    /// The part of the file that is included. None means the whole file.
    pub anchor: String,
    /// Where the page has the file's path.
    pub path: Range<usize>,
    /// For a link, where the page has all of it, and where its words.
    pub link: Option<(Range<usize>, Range<usize>)>,
}

pub fn is_page(name: &str) -> bool {
    name == "README.md" || name.starts_with("book/") && name.ends_with(".md")
}

/// In the order of the page.
pub fn references(page: &str, text: &str) -> Vec<Reference> {
    let mut all = links(page, text);
    // These are not Markdown: mdbook performs an include wherever it stands, even in code.
    for (open, close) in [("{{#include ", "}}"), ("{{#rustdoc_include ", "}}"), ("src=\"", "\"")] {
        for (at, _) in text.match_indices(open).filter(|&(at, _)| !text[..at].ends_with('\\')) {
            let rest = text[at + open.len()..].trim_start();
            let target = rest.split_once(close).map(|(target, _)| target.trim_end());
            let Some(target) = target.filter(|target| !target.contains("://")) else { continue };
            let (file, anchor) = target.split_once(':').unwrap_or((target, ""));
            let (file, start) = (without_fragment(file), text.len() - rest.len());
            // Line numbers would move if anything were cut, so they count as the whole file.
            let is_name = anchor.starts_with(|first: char| first != ':' && !first.is_ascii_digit());
            let anchor = if is_name { anchor.into() } else { String::new() };
            let path = start..start + file.len();
            all.push(Reference { file: resolve(page, file), anchor, path, link: None });
        }
    }
    all.sort_by_key(|reference| reference.path.start);
    all
}

/// The links and images of a page that lead to other files of the course.
fn links(page: &str, text: &str) -> Vec<Reference> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES;
    let mut events = Parser::new_ext(text, options).into_offset_iter();
    let (mut found, mut open, mut words_end) = (Vec::new(), Vec::new(), 0);
    while let Some((event, whole)) = events.next() {
        match event {
            Event::Start(Tag::Link { dest_url, id, .. } | Tag::Image { dest_url, id, .. }) => {
                open.push((dest_url, id));
                words_end = whole.start + 1;
                continue;
            }
            Event::End(end @ (TagEnd::Link | TagEnd::Image)) => {
                let Some((target, id)) = open.pop() else { continue };
                // The path of `[words][id]` stands where the id is defined.
                let definition = events.reference_definitions().get(&id);
                let place = definition.map_or(words_end..whole.end, |it| it.span.clone());
                let file = without_fragment(&target);
                let start = text[place.clone()].find(file).map(|at| place.start + at);
                if let Some(start) = start.filter(|_| !file.is_empty() && !file.contains(':')) {
                    let words = whole.start + 1..words_end;
                    found.push(Reference {
                        file: resolve(page, file),
                        anchor: String::new(),
                        path: start..start + file.len(),
                        link: (end == TagEnd::Link).then(|| (whole.clone(), words)),
                    });
                }
            }
            _ => {}
        }
        words_end = whole.end;
    }
    found
}

fn without_fragment(target: &str) -> &str {
    target.split_once('#').map_or(target, |(file, _)| file)
}

/// The path from the root that `file` stands for in `page`.
pub fn resolve(page: &str, file: &str) -> String {
    let mut path: Vec<&str> = page.split('/').collect();
    path.pop();
    for part in file.split('/').filter(|part| *part != ".") {
        match part {
            ".." => path.truncate(path.len().saturating_sub(1)),
            _ => path.push(part),
        }
    }
    path.join("/")
}

/// How `page` would write the path of `file`.
pub fn path_from(page: &str, file: &str) -> String {
    let (from, to): (Vec<&str>, Vec<&str>) = (page.split('/').collect(), file.split('/').collect());
    let folders = &from[..from.len() - 1];
    let shared = folders.iter().zip(&to).take_while(|(a, b)| a == b).count();
    "../".repeat(folders.len() - shared) + &to[shared..].join("/")
}

/// The text with other text in place of these parts of it.
pub fn edited(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(part, _)| part.start);
    // Several links may share one definition.
    edits.dedup();
    let (mut result, mut done) = (String::new(), 0);
    for (part, replacement) in edits {
        result += &text[done..part.start.max(done)];
        result += &replacement;
        done = part.end.max(done);
    }
    result + &text[done..]
}

/// The page that a line of the table of contents leads to.
pub fn entry(line: &str) -> Option<String> {
    links(SUMMARY, line.trim_start()).pop().map(|reference| reference.file)
}

pub fn only_anchors(bytes: &[u8], anchors: &[&str]) -> Vec<u8> {
    let marks = |line: &str, mark: &str| {
        let name = line.split_once(mark).and_then(|(_, rest)| rest.split_whitespace().next());
        name.is_some_and(|name| anchors.contains(&name))
    };
    let (mut kept, mut open) = (String::new(), 0_usize);
    for line in String::from_utf8_lossy(bytes).split_inclusive('\n') {
        open += usize::from(marks(line, "ANCHOR:"));
        if open > 0 {
            kept += line;
        }
        open = open.saturating_sub(marks(line, "ANCHOR_END:").into());
    }
    kept.into()
}

/// A course of these names and texts.
pub fn tree(files: &[(&str, &str)]) -> Tree {
    files.iter().map(|(name, text)| (name.to_string(), text.as_bytes().into())).collect()
}

#[test]
fn a_link_is_what_markdown_takes_for_one() {
    let text = "`[code](no.md)` \\[escaped](no.md) [web](https://a.example/no.md) [here](#no)\n\
                [![](a.svg)](<b c.md> \"Title\") [`]`](d(1).md#part) [one][id] [*two*][id]\n\n\
                ```\n[code](no.md) {{#include ../e.rs:part}}\n```\n\n[id]: f.md\n";
    let found = references("book/src/page.md", text);
    let words = |it: &Reference| it.link.clone().map_or("", |(_, words)| &text[words]);
    let found: Vec<_> = found.iter().map(|it| (&text[it.path.clone()], words(it))).collect();
    let expected = [
        ("a.svg", ""),
        ("b c.md", "![](a.svg)"),
        ("d(1).md", "`]`"),
        ("../e.rs", ""),
        ("f.md", "one"),
        ("f.md", "*two*"),
    ];
    assert_eq!(found, expected);
    assert_eq!(entry("        - [Deep](deep.md)").unwrap(), "book/src/deep.md");
}
