//! The files that the book's pages include and link to.

use std::collections::BTreeMap;
use std::ops::Range;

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
    let forms =
        [("{{#include ", "}}"), ("{{#rustdoc_include ", "}}"), ("](", ")"), ("src=\"", "\"")];
    let reference = |at: usize, open: &str, close: &str| {
        let inside = text[at + open.len()..].split_once(close)?.0;
        let target = inside.trim();
        if text[..at].ends_with('\\') || target.contains("://") {
            return None;
        }
        let (file, anchor) = target.split_once(':').unwrap_or((target, ""));
        let file = file.split('#').next()?;
        let start = at + open.len() + inside.len() - inside.trim_start().len();
        let end = at + open.len() + inside.len() + close.len();
        let bracket = if open == "](" { opening_bracket(&text[..at]) } else { None };
        // Line numbers would move if anything were cut, so they count as the whole file.
        let is_name = anchor.starts_with(|first: char| first != ':' && !first.is_ascii_digit());
        Some(Reference {
            file: resolve(page, file),
            anchor: if is_name { anchor.into() } else { String::new() },
            path: start..start + file.len(),
            link: bracket.filter(|&it| !text[..it].ends_with('!')).map(|it| (it..end, it + 1..at)),
        })
    };
    let all = forms.iter().flat_map(|&(open, close)| {
        text.match_indices(open).filter_map(move |(at, _)| reference(at, open, close))
    });
    let mut all: Vec<Reference> = all.collect();
    all.sort_by_key(|reference| reference.path.start);
    all
}

/// The `[` that a `]` after this text would close.
fn opening_bracket(text: &str) -> Option<usize> {
    let mut depth = 1;
    let closes = |&(_, bracket): &(usize, &str)| {
        depth += if bracket == "]" { 1 } else { -1 };
        depth == 0
    };
    text.rmatch_indices(['[', ']']).find(closes).map(|(at, _)| at)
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
    references(SUMMARY, line).pop().map(|reference| reference.file)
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
