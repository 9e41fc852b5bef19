//! Finding a student's exercise files, however they were packed. Nothing else is taken.

mod archive;
mod choice;
pub mod class;
mod content;
pub mod label;
mod listing;
mod matching;
pub mod names;
mod tree;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use vramlings_runner::course::Lesson;
use vramlings_runner::store::digest;

use self::choice::Choice;
use self::class::Student;
use self::label::Label;
use self::listing::Listing;
use super::assignment::{Assignment, Exercise, Name};
use super::seed::Seeds;

/// A spreadsheet's cell holds 32,767 characters.
const MAX_NAMES_IN_A_NOTE: usize = 100;

pub struct Submission {
    pub student: String,
    /// On the learning platform.
    pub id: Option<String>,
    pub seed: u64,
    /// One for each of the assignment's exercises.
    pub work: Vec<Work>,
    /// Whether something was handed in that may be an answer, and could not be taken.
    pub has_unusable_files: bool,
    /// What the instructor should look at.
    pub notes: Vec<String>,
}

/// What was handed in for one exercise. Each text is the message for the student.
pub enum Work {
    Answer(Answer),
    Refused(String),
    NotAttempted(String),
}

impl Work {
    pub fn answer(&self) -> Option<&Answer> {
        if let Work::Answer(answer) = self { Some(answer) } else { None }
    }
}

pub struct Answer {
    /// Its path in the submission.
    pub file: String,
    pub text: String,
    /// The names and texts of the other exercises that it may use.
    pub siblings: BTreeMap<String, String>,
    /// Of its text and theirs.
    pub digest: String,
}

impl Answer {
    /// `text_of` gives another exercise of the lesson.
    pub fn new(
        file: String,
        text: String,
        name: &Name,
        lesson: &Lesson,
        text_of: impl Fn(&str) -> Option<String>,
    ) -> Answer {
        // Without these words it can name none of them, and equal files can share a build.
        let may_use_others = text.contains("super") || text.contains("crate");
        let others = lesson.manifest.exercises.iter().map(|other| &other.name);
        let others = others.filter(|other| may_use_others && **other != name.exercise);
        let siblings =
            BTreeMap::from_iter(others.filter_map(|it| Some((it.clone(), text_of(it)?))));
        let digest = digest(siblings.iter().flat_map(|(name, text)| [name, text]).chain([&text]));
        Answer { file, text, siblings, digest }
    }
}

impl Submission {
    /// Whatever is wrong with a student's files is part of their result, so this fails only if the
    /// machine does.
    pub fn read(
        student: &Student,
        seeds: &Seeds,
        assignment: &Assignment,
        scratch: &Path,
    ) -> Result<Submission> {
        let listing = Listing::of(&student.files, scratch)?;
        let mut choice = Choice::among(&listing, assignment);
        let has_none = choice.is_empty();
        let take = |it| choice.take(it).unwrap_or_else(|| explain_absence(it, &listing, has_none));
        let work: Vec<Work> = assignment.exercises.iter().map(take).collect();

        let Choice { notes, mut unused, not_source, in_place_of_starters, .. } = choice;
        let mut notes = [student.notes.clone(), notes].concat();
        if has_none && !student.files.is_empty() {
            notes.push("No exercise file was found.".into());
            let named = BTreeSet::from_iter(unused.iter().chain(&not_source).copied());
            unused.extend(listing.others.iter().map(|it| &*it.0).filter(|it| !named.contains(it)));
        }
        let has_unusable_files =
            !(unused.is_empty() && not_source.is_empty() && listing.closed.is_empty())
                || work.iter().any(|work| matches!(work, Work::Refused(_)));
        let closed = listing.closed.iter().take(MAX_NAMES_IN_A_NOTE);
        notes.extend(closed.map(|(name, why)| format!("{name} {why}.")));
        notes.extend(note_on("Graded in place of an untouched starter", &in_place_of_starters));
        notes.extend(note_on("Named for an exercise, but not plain Rust source", &not_source));
        notes.extend(note_on("Not used", &unused));
        if work.iter().any(|work| matches!(work, Work::NotAttempted(_))) {
            let why = "is not read: a checkout keeps its reference solutions there";
            notes.extend(listing.references.iter().map(|folder| format!("{folder} {why}.")));
        }
        let parts = listing.sources.iter().flat_map(|(name, _)| name.split('/'));
        if parts.filter_map(Label::of).map(|it| it.id).collect::<BTreeSet<_>>().len() > 1 {
            notes.push("These files are named for several students; `--class` grades each.".into());
        }
        let (seed, Student { name, id, .. }) = (seeds.of(student, &work), student);
        Ok(Submission {
            student: name.clone(),
            id: id.clone(),
            seed,
            work,
            has_unusable_files,
            notes,
        })
    }
}

/// A file that may be in a folder or an archive that was not read does not count as not attempted.
fn explain_absence(exercise: &Exercise, listing: &Listing, has_none: bool) -> Work {
    let (lesson, name) = (&exercise.name.lesson, &exercise.name.exercise);
    let usual = format!("lessons/{lesson}/src/exercises/{name}.rs");
    let is_on_the_way = |name: &str| {
        let parts: Vec<&str> = name.split('/').collect();
        let from = parts.iter().position(|part| ["lessons", lesson].contains(part));
        from.is_some_and(|from| usual.contains(&(parts[from..].join("/") + "/")))
    };
    match listing.closed.iter().find(|(name, _)| has_none || is_on_the_way(name)) {
        Some((name, why)) => Work::Refused(format!("{usual} is missing: {name} {why}.")),
        None => Work::NotAttempted(format!("Not attempted: {usual} is missing.")),
    }
}

fn note_on(subject: &str, names: &[&str]) -> Option<String> {
    let (shown, more) = names.split_at(names.len().min(MAX_NAMES_IN_A_NOTE));
    let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
    (!shown.is_empty()).then(|| format!("{subject}: {}{more}.", shown.join(", ")))
}
