//! Choosing each exercise's file among those that could be it, and saying so where it is unclear.

use std::collections::BTreeMap;
use std::io::Read;

use vramlings_runner::text;

use super::listing::Listing;
use super::matching::{Matcher, Meaning, Rank};
use super::tree::Node;
use super::{Answer, Work, content};
use crate::grade::assignment::{Assignment, Exercise, Name};

const MAX_FILE_MIB: u64 = 1;
/// Of the files that could be one exercise's, this many are read.
const MAX_COPIES: usize = 20;
/// This many files are read to learn what they are.
const MAX_LOOKS: usize = 200;

pub struct Choice<'a> {
    assignment: &'a Assignment,
    /// For each exercise that has any, with the likeliest first.
    candidates: BTreeMap<&'a Name, Vec<Candidate<'a>>>,
    pub notes: Vec<String>,
    pub unused: Vec<&'a str>,
    /// They look meant for an exercise, but are something else than its source.
    pub not_source: Vec<&'a str>,
    pub in_place_of_starters: Vec<&'a str>,
}

struct Candidate<'a> {
    rank: Rank,
    name: &'a str,
    node: Result<&'a Node, &'a String>,
}

/// A file that is not the starter. An error is why it cannot be read.
struct Changed<'a> {
    name: &'a str,
    is_exact: bool,
    text: Result<String, String>,
}

impl<'a> Choice<'a> {
    pub fn among(listing: &'a Listing, assignment: &'a Assignment) -> Choice<'a> {
        let (matcher, mut unused) = (Matcher::new(assignment), Vec::new());
        let mut candidates = BTreeMap::<&Name, Vec<Candidate>>::new();
        let mut looks = 0..MAX_LOOKS;
        let mut look = |node| looks.next().and_then(|_| read(node).ok());
        for (name, node) in &listing.sources {
            let node = node.as_ref();
            match matcher.meaning(name, || look(node)) {
                Meaning::Answer(exercise, rank) => {
                    candidates.entry(exercise).or_default().push(Candidate { rank, name, node });
                }
                Meaning::Expected => {}
                Meaning::Unknown => unused.push(name.as_str()),
            }
        }
        let mut not_source = Vec::new();
        for (name, node) in listing.others.iter().filter(|it| matcher.looks_meant(&it.0)) {
            let (node, text) = (Ok(node), look(Ok(node)).filter(|it| content::is_source(it)));
            let is_source = text.is_some();
            match matcher.meaning(name, || text) {
                Meaning::Expected => {}
                _ if !is_source => not_source.push(name.as_str()),
                Meaning::Answer(exercise, rank) => {
                    candidates.entry(exercise).or_default().push(Candidate { rank, name, node });
                }
                Meaning::Unknown => unused.push(name),
            }
        }
        for files in candidates.values_mut() {
            files.sort_by(|one, other| other.rank.cmp(&one.rank));
            unused.extend(files.drain(files.len().min(MAX_COPIES)..).map(|file| file.name));
        }
        for archive in &listing.archives {
            let folder = format!("{archive}/");
            if !candidates.values().flatten().any(|file| file.name.starts_with(&folder)) {
                unused.push(archive);
            }
        }
        let (notes, in_place_of_starters) = Default::default();
        let mut choice =
            Choice { assignment, candidates, notes, unused, not_source, in_place_of_starters };
        // Beside an answer, an editor's backup is of no interest.
        for name in listing.backups.iter().take(MAX_LOOKS) {
            if let Meaning::Answer(exercise, _) = matcher.meaning(name, || None)
                && assignment.has(exercise)
                && choice.changed(exercise).is_empty()
            {
                choice.unused.push(name);
            }
        }
        choice
    }

    /// Whether no graded exercise has a file.
    pub fn is_empty(&self) -> bool {
        self.assignment.exercises.iter().all(|it| !self.candidates.contains_key(&it.name))
    }

    /// The likeliest file that is not the starter. `None` if the exercise has no file.
    pub fn take(&mut self, exercise: &Exercise) -> Option<Work> {
        let (subject, changed) = (&exercise.name, self.changed(&exercise.name));
        let all = self.candidates.get(subject)?;
        let Some((Changed { name, is_exact, text }, rivals)) = changed.split_first() else {
            let why = format!("Not attempted: {} is the untouched starter.", all[0].name);
            return Some(Work::NotAttempted(why));
        };

        let others: Vec<_> =
            rivals.iter().filter(|it| it.text != *text).map(|it| it.name).collect();
        if !others.is_empty() {
            let others = others.join(", ");
            self.notes
                .push(format!("For {subject} the files differ: {name} was graded, not {others}."));
        } else if !is_exact {
            self.notes.push(format!("{name} was taken for {subject}."));
        } else if changed.len() < all.len() {
            self.in_place_of_starters.push(name);
        }
        Some(match text {
            Ok(text) => Work::Answer(self.answer(exercise, name, text.clone())),
            Err(why) => {
                let why = format!("{name} is refused: {why}.");
                self.notes.push(why.clone());
                Work::Refused(why)
            }
        })
    }

    fn changed(&self, exercise: &Name) -> Vec<Changed<'a>> {
        let starter = self.assignment.starters.get(exercise);
        let is_starter =
            |file: &Changed, is_same: fn(&str, &str) -> bool| match (&file.text, starter) {
                (Ok(text), Some(starter)) => is_same(text, starter),
                _ => false,
            };
        let files = self.candidates.get(exercise).into_iter().flatten();
        let files = files.map(|it| Changed {
            name: it.name,
            is_exact: it.rank.is_exact,
            text: read(it.node),
        });
        let mut files = Vec::from_iter(files.filter(|it| !is_starter(it, content::is_same_text)));
        // One with only new comments must not displace a real answer.
        files.sort_by_cached_key(|file| is_starter(file, content::is_same_code));
        files
    }

    /// Another exercise that the file uses is the student's own, or else the starter, as it would be
    /// in their checkout.
    fn answer(&self, exercise: &Exercise, file: &str, text: String) -> Answer {
        let text_of = |other: &str| {
            let name = exercise.name.beside(other);
            let own = self.changed(&name).into_iter().next().and_then(|file| file.text.ok());
            own.or_else(|| self.assignment.starters.get(&name).cloned())
        };
        let lesson = &self.assignment.lessons[exercise.lesson];
        Answer::new(file.into(), text, &exercise.name, lesson, text_of)
    }
}

fn read(node: Result<&Node, &String>) -> Result<String, String> {
    let (mut bytes, limit) = (Vec::new(), MAX_FILE_MIB << 20);
    let count = node?.read(|file| file.take(limit + 1).read_to_end(&mut bytes));
    if count.and_then(|count| count).map_err(|error| error.to_string())? as u64 > limit {
        return Err(format!("it is larger than the limit of {MAX_FILE_MIB} MiB"));
    }
    text::decode(&bytes).map_err(|error| error.to_string())
}
