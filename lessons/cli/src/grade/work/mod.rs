//! Finding a student's exercise files, however they were packed. Nothing else is taken.

mod archive;
pub mod class;
pub mod label;
mod listing;
mod matching;
pub mod names;
mod tree;

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use anyhow::Result;

use self::class::Student;
use self::label::Label;
use self::listing::Listing;
use self::matching::{Matcher, Meaning, Rank};
use self::tree::Node;
use super::assignment::{Assignment, Exercise};
use super::saved::digest;
use crate::screen::{Company, screen};
use crate::text;

const MAX_FILE_MIB: u64 = 1;
/// Of the files that could be one exercise's, this many are read.
const MAX_COPIES: usize = 20;
/// A spreadsheet's cell holds 32,767 characters.
const MAX_NAMES_IN_A_NOTE: usize = 100;

pub struct Submission {
    pub student: String,
    /// On the learning platform.
    pub id: Option<String>,
    pub seed: u64,
    /// One for each of the assignment's exercises.
    pub work: Vec<Work>,
    /// What the instructor should look at.
    pub notes: Vec<String>,
}

/// What was handed in for one exercise. Each text is the message for the student.
pub enum Work {
    Answer(Answer),
    Refused(String),
    NotAttempted(String),
}

pub struct Answer {
    /// Its path in the submission.
    pub file: String,
    pub text: String,
    pub digest: String,
    pub company: Company,
}

struct Candidate<'a> {
    rank: Rank,
    name: &'a str,
    node: &'a Result<Node, String>,
}

/// What there is to say about the choice of files.
#[derive(Default)]
struct Remarks<'a> {
    notes: Vec<String>,
    unused: Vec<&'a str>,
    in_place_of_starters: Vec<&'a str>,
}

impl Submission {
    /// Whatever is wrong with a student's files is part of their result, so this fails only if the
    /// machine does.
    pub fn read(
        student: &Student,
        seed: u64,
        assignment: &Assignment,
        scratch: &Path,
    ) -> Result<Submission> {
        let (listing, matcher) = (Listing::of(&student.files, scratch)?, Matcher::new(assignment));
        let mut remarks = Remarks { notes: student.notes.clone(), ..Remarks::default() };
        let mut candidates: Vec<Vec<_>> = assignment.exercises.iter().map(|_| Vec::new()).collect();
        for (name, node) in &listing.sources {
            match matcher.meaning(name) {
                Meaning::Answer(at, rank) => candidates[at].push(Candidate { rank, name, node }),
                Meaning::Expected => {}
                Meaning::Unknown => remarks.unused.push(name),
            }
        }
        let has_none = candidates.iter().all(Vec::is_empty);
        for archive in &listing.archives {
            let is_inside = |it: &Candidate| {
                it.name.strip_prefix(archive).is_some_and(|it| it.starts_with('/'))
            };
            if !candidates.iter().flatten().any(is_inside) {
                remarks.unused.push(archive);
            }
        }

        let mut work = Vec::new();
        for (exercise, candidates) in assignment.exercises.iter().zip(candidates) {
            work.push(if candidates.is_empty() {
                explain_absence(exercise, &listing, has_none)
            } else {
                choose(exercise, candidates, &mut remarks)
            });
        }

        let Remarks { mut notes, mut unused, in_place_of_starters } = remarks;
        if has_none && !student.files.is_empty() {
            notes.push("No exercise file was found.".into());
            unused.extend(listing.others.iter().map(String::as_str));
        }
        let closed = listing.closed.iter().take(MAX_NAMES_IN_A_NOTE);
        notes.extend(closed.map(|(name, why)| format!("{name} {why}.")));
        notes.extend(note_on("Graded in place of an untouched starter", &in_place_of_starters));
        notes.extend(note_on("Not used", &unused));
        if work.iter().any(|work| matches!(work, Work::NotAttempted(_))) {
            let why = "is not read: a checkout keeps its reference solutions there";
            notes.extend(listing.references.iter().map(|folder| format!("{folder} {why}.")));
        }
        let parts = listing.sources.iter().flat_map(|(name, _)| name.split('/'));
        if parts.filter_map(Label::of).map(|it| it.id).collect::<BTreeSet<_>>().len() > 1 {
            notes.push("These files are named for several students; `--class` grades each.".into());
        }
        Ok(Submission { student: student.name.clone(), id: student.id.clone(), seed, work, notes })
    }
}

/// The likeliest file that is not the starter.
fn choose<'a>(
    exercise: &Exercise,
    mut candidates: Vec<Candidate<'a>>,
    remarks: &mut Remarks<'a>,
) -> Work {
    candidates.sort_by(|one, other| other.rank.cmp(&one.rank));
    remarks.unused.extend(candidates.iter().skip(MAX_COPIES).map(|it| it.name));
    let is_starter = |text: &Result<String, String>| match (text, &exercise.starter) {
        (Ok(text), Some(starter)) => lines(text).eq(lines(starter)),
        _ => false,
    };
    let texts = candidates.iter().take(MAX_COPIES).map(|it| (it, read(it.node)));
    let (starters, changed): (Vec<_>, Vec<_>) = texts.partition(|(_, text)| is_starter(text));
    let Some(((Candidate { name, rank, .. }, text), rivals)) = changed.split_first() else {
        let name = candidates[0].name;
        return Work::NotAttempted(format!("Not attempted: {name} is the untouched starter."));
    };

    let differing: Vec<_> = rivals.iter().filter(|it| it.1 != *text).map(|it| it.0.name).collect();
    let exercise = &exercise.name;
    if !differing.is_empty() {
        let others = differing.join(", ");
        remarks
            .notes
            .push(format!("For {exercise} the files differ: {name} was graded, not {others}."));
    } else if !rank.is_exact {
        remarks.notes.push(format!("{name} was taken for {exercise}."));
    } else if !starters.is_empty() {
        remarks.in_place_of_starters.push(name);
    }
    let answer = text.clone().map_err(|why| format!("is refused: {why}")).and_then(|text| {
        Ok(Answer {
            file: name.to_string(),
            digest: digest([&text]),
            company: screen(&text)?,
            text,
        })
    });
    answer.map(Work::Answer).unwrap_or_else(|why| {
        remarks.notes.push(format!("{name} {why}."));
        Work::Refused(format!("{name} {why}."))
    })
}

/// Without what an editor changes by itself.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

fn read(node: &Result<Node, String>) -> Result<String, String> {
    let (mut bytes, limit) = (Vec::new(), MAX_FILE_MIB << 20);
    let count = node.as_ref()?.read(|file| file.take(limit + 1).read_to_end(&mut bytes));
    if count.and_then(|count| count).map_err(|error| error.to_string())? as u64 > limit {
        return Err(format!("it is larger than the limit of {MAX_FILE_MIB} MiB"));
    }
    text::decode(&bytes).map_err(|error| error.to_string())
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
