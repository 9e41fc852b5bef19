//! Gives a lesson of one's own another number.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use vramlings_runner::course::Course;
use vramlings_runner::{files, print, progress, store};

use crate::contents;
use crate::numbering::{self, CULPRITS, lesson_of, renumbered};
use crate::pages::{self, SUMMARY};
use crate::record::Record;

/// What stands before the number where a lesson's files name their lesson.
const MENTIONS: [&str; 8] =
    ["lesson", "solution", "lesson ", "Lesson ", "number: \"", "lessons/", "pictures/", "hint "];

#[derive(clap::Args)]
pub struct Options {
    /// Its number now, such as 16
    from: String,
    /// Its new number [default: the next from 50 up, which the course never uses]
    to: Option<String>,
}

pub fn run(Options { from, to }: &Options) -> Result<bool> {
    renumber(&Course::find()?.root, from, to.as_deref()).map(|()| true)
}

/// The texts change first and the crate moves last, so running this again finishes a run that was
/// cut off.
pub(crate) fn renumber(root: &Path, from: &str, to: Option<&str>) -> Result<()> {
    let (from, to) = (numbering::parse(from)?, numbering::choose(root, to)?);
    ensure!(root.join(format!("lessons/lesson{from}")).is_dir(), "there is no lesson{from}");
    ensure!(
        !Record::read(root).is_ok_and(|record| record.has_lesson(&from)),
        "lesson{from} came with the course, and only a lesson of your own can be renumbered"
    );
    let with_new_name = |part: String| Some((renumbered(&part, &to)?, part));
    let moves: Vec<_> =
        numbering::parts(root, &from)?.into_iter().filter_map(with_new_name).collect();
    for (new, _) in &moves {
        ensure!(!root.join(new).exists(), "{new} exists already");
    }

    let (own, shared) =
        (numbering::files(root, &from)?, ["Cargo.toml", CULPRITS].map(String::from));
    let book = root.join("book/src");
    let book =
        if book.is_dir() { files::under(&book, |it| !files::is_litter(it))? } else { vec![] };
    for page in book.iter().map(|(name, _)| format!("book/src/{name}")) {
        if pages::is_page(&page) {
            edit(root, &page, |text| with_references(&page, text, &from, &to))?;
        }
    }
    if root.join(SUMMARY).exists() {
        edit(root, SUMMARY, |text| contents::in_order(text, &format!("book/src/lessons/{to}.md")))?;
    }
    for name in own.iter().chain(shared.iter().filter(|name| root.join(name).exists())) {
        edit(root, name, |text| with_mentions(text, &from, &to))?;
    }
    progress::renumber(root, &from, &to)?;
    for (new, old) in &moves {
        fs::rename(root.join(old), root.join(new)).with_context(|| format!("cannot move {old}"))?;
    }
    print(&format!(
        "lesson{from} is now lesson{to}. Work that students hand in as lesson{from} no longer \
         counts for it.\n{}",
        numbering::warning(&to)
    ));
    Ok(())
}

/// A file that is not UTF-8 text is left as it is.
fn edit(root: &Path, name: &str, change: impl Fn(&str) -> String) -> Result<()> {
    let path = root.join(name);
    let Ok(old) = String::from_utf8(files::read(&path)?) else { return Ok(()) };
    let new = change(&old);
    if new != old {
        let permissions = path.metadata()?.permissions();
        store::replace(&path, new.as_bytes())?;
        fs::set_permissions(&path, permissions)?;
    }
    Ok(())
}

fn with_references(page: &str, text: &str, from: &str, to: &str) -> String {
    let mut edits = Vec::new();
    for reference in pages::references(page, text) {
        let file = renumbered(&reference.file, to);
        let Some(file) = file.filter(|_| lesson_of(&reference.file) == Some(from)) else {
            continue;
        };
        edits.push((reference.path, pages::path_from(page, &file)));
        let words = reference.link.map(|(_, words)| words).filter(|_| page == SUMMARY);
        if let Some(words) = words.filter(|words| text[words.clone()].starts_with(from)) {
            edits.push((words.start..words.start + from.len(), to.into()));
        }
    }
    pages::edited(text, edits)
}

fn with_mentions(text: &str, from: &str, to: &str) -> String {
    let is_mention = |&(at, _): &(usize, &str)| {
        let (before, after) = (&text[..at], &text[at + from.len()..]);
        let is_title = before.trim_start_matches('\u{feff}') == "# ";
        (is_title || MENTIONS.iter().any(|start| before.ends_with(start)))
            && !after.starts_with(|next: char| next.is_ascii_digit())
    };
    let mentions = text.match_indices(from).filter(is_mention);
    pages::edited(text, mentions.map(|(at, _)| (at..at + from.len(), to.into())).collect())
}

#[test]
fn only_the_lessons_own_number_changes() {
    let text = "# 16 Ours\r\n-p lesson16, not lesson160: [16, 16] in bf16 { number: \"16\" }";
    let expected = "# 50 Ours\r\n-p lesson50, not lesson160: [16, 16] in bf16 { number: \"50\" }";
    assert_eq!(with_mentions(text, "16", "50"), expected);
    let entries = "- [15 A](lessons/15.md)\n- [16 fp16](lessons/16.md#a)";
    let expected = "- [15 A](lessons/15.md)\n- [50 fp16](lessons/50.md#a)";
    assert_eq!(with_references(SUMMARY, entries, "16", "50"), expected);
}
