//! Which exercise a source file is meant for, and how likely it is to be the student's last word.

use std::cmp::Reverse;

use super::label::{self, Label};
use super::names::{lesson_number, source_stem, squashed, without_copy_number, words};
use super::{archive, content};
use crate::grade::assignment::{Assignment, Name};

const WORDS_FOR_OLD: [&str; 6] = ["backup", "backups", "draft", "drafts", "old", "original"];

pub enum Meaning<'a> {
    /// It may be to an exercise that is not graded.
    Answer(&'a Name, Rank),
    /// One of the course's own files.
    Expected,
    Unknown,
}

/// The greatest is graded, and the fields count in their order. A file's score has no part in it,
/// so that nothing is gained by handing in several guesses.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// Its name is the exercise's, and does not only contain it.
    pub is_exact: bool,
    upload: u64,
    is_final: bool,
    is_not_old: bool,
    is_named_as_rust: bool,
    is_in_its_lesson: bool,
    /// Counted down to the lesson's folder.
    depth: Reverse<usize>,
    copy_number: u32,
    is_in_exercises: bool,
}

pub struct Matcher<'a> {
    assignment: &'a Assignment,
    /// Each exercise of the course, after its words joined by nothing and by underscores.
    names: Vec<(String, String, &'a Name)>,
}

impl<'a> Matcher<'a> {
    pub fn new(assignment: &'a Assignment) -> Matcher<'a> {
        let forms = |name: &'a Name| (squashed(&name.exercise), spaced(&name.exercise), name);
        Matcher { assignment, names: assignment.catalog.0.iter().map(forms).collect() }
    }

    /// `text` is asked for only where two exercises have one name.
    pub fn meaning(&self, path: &str, text: impl FnOnce() -> Option<String>) -> Meaning<'a> {
        let parts: Vec<&str> = path.split('/').collect();
        let Some((file, folders)) = parts.split_last() else { return Meaning::Unknown };
        let original = label::original(file);
        let stem = source_stem(file).or(original.split('.').next()).unwrap_or_default();
        // A folder may be an archive, and either may have a platform's label.
        let bare = |part: &&'_ str| {
            let part = label::original(part);
            archive::stem(part).unwrap_or(part).to_string()
        };
        let folders: Vec<String> = folders.iter().map(bare).collect();
        let at = folders.iter().rposition(|folder| lesson_number(folder).is_some());
        let lesson = at.and_then(|at| lesson_number(&folders[at]));
        let is_in = |name: &Name| lesson.is_some() && lesson_number(&name.lesson) == lesson;
        if folders.iter().any(|folder| folder == "checks")
            || at.is_some_and(|at| self.is_a_lessons_own(lesson, &parts[at + 1..]))
        {
            return Meaning::Expected;
        }

        let (mut names, is_exact) = self.named_by(stem);
        if names.iter().any(|name| is_in(name)) {
            names.retain(|name| is_in(name));
        }
        let is_graded = |name: &&Name| self.assignment.has(name);
        if names.len() > 1
            && names.iter().any(is_graded)
            && let Some(origin) = text().and_then(|text| self.origin(&text, &names))
        {
            if !is_graded(&origin) {
                return Meaning::Unknown;
            }
            names = vec![origin];
        }
        if names.iter().any(is_graded) {
            names.retain(is_graded);
        }
        let [exercise] = names[..] else { return Meaning::Unknown };

        // The exercise's own name may hold any word.
        let rest = spaced(stem).replacen(&spaced(&exercise.exercise), "_", 1);
        let said: Vec<String> =
            folders.iter().chain([&rest]).flat_map(|part| words(part)).collect();
        let copies = folders.iter().map(String::as_str).filter(|it| lesson_number(it).is_none());
        let after_stem = original[stem.len()..].rsplit_once('.').unwrap_or_default().0;
        let copies = copies.chain([stem, after_stem]).map(|part| without_copy_number(part).1);
        let rank = Rank {
            is_exact,
            upload: Label::of(parts[0]).map_or(0, |label| label.upload),
            is_final: said.iter().any(|word| word == "final"),
            is_not_old: !said.iter().any(|word| WORDS_FOR_OLD.contains(&word.as_str())),
            is_named_as_rust: source_stem(file).is_some(),
            is_in_its_lesson: is_in(exercise),
            depth: Reverse(at.unwrap_or(folders.len())),
            copy_number: copies.max().unwrap_or(0),
            is_in_exercises: folders.last().is_some_and(|folder| folder == "exercises"),
        };
        Meaning::Answer(exercise, rank)
    }

    fn origin(&self, text: &str, names: &[&'a Name]) -> Option<&'a Name> {
        let starters = names.iter().map(|name| Some(self.assignment.starters.get(name)?.as_str()));
        Some(names[content::origin(text, &starters.collect::<Option<Vec<_>>>()?)?])
    }

    /// Whether the file, or the folder that it is in, is named for a graded exercise.
    pub fn looks_meant(&self, path: &str) -> bool {
        let mut named = path.rsplit('/').take(2).flat_map(|part| {
            let part = label::original(part);
            [part, part.split('.').next().unwrap_or(part)].map(|it| self.named_by(it).0).concat()
        });
        named.any(|name| self.assignment.has(name))
    }

    /// The exercises that have this name, or else the longest name that it contains.
    fn named_by(&self, stem: &str) -> (Vec<&'a Name>, bool) {
        for stem in [without_copy_number(stem).0, stem].map(squashed) {
            let names: Vec<_> =
                self.names.iter().filter(|it| it.0 == stem).map(|it| it.2).collect();
            if !names.is_empty() {
                return (names, true);
            }
        }
        let stem = spaced(stem);
        let inside = || self.names.iter().filter(|it| stem.contains(&it.1));
        let longest = inside().map(|it| it.1.len()).max();
        (inside().filter(|it| Some(it.1.len()) == longest).map(|it| it.2).collect(), false)
    }

    /// Whether a lesson comes with this file, as with `src/scenario.rs`.
    fn is_a_lessons_own(&self, lesson: Option<u32>, path: &[&str]) -> bool {
        let graded = self.assignment.lessons.iter().find(|it| lesson_number(&it.name) == lesson);
        let is_exercise = path.contains(&"exercises") && path.last() != Some(&"mod.rs");
        let is_usual = ["main.rs", "mod.rs", "scenario.rs"].iter().any(|it| path.ends_with(&[it]));
        match graded {
            Some(lesson) => !is_exercise && lesson.folder.join(path.join("/")).is_file(),
            None => is_usual || path.len() > 2 && path[0] == "src" && !is_exercise,
        }
    }
}

/// With an underscore at each end too, so that one name is found in another by whole words.
fn spaced(name: &str) -> String {
    words(name).fold("_".into(), |all, word| all + &word + "_")
}
