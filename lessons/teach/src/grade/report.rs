//! One student's result. All its text is safe to show.

use serde::Serialize;
use vramlings_runner::build::{DOES_NOT_COMPILE, REFUSED};
use vramlings_runner::check::Outcome;

use super::assignment::Assignment;
use super::points::Points;
use super::work::{Answer, Submission, Work};

/// Keys may be added within a version. None is removed, or changes its meaning.
const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Report {
    pub version: u32,
    pub student: String,
    pub id: Option<String>,
    pub seed: u64,
    pub score: Points,
    pub max_score: u64,
    pub notes: Vec<String>,
    pub exercises: Vec<Mark>,
    #[serde(skip)]
    pub is_of_an_exam: bool,
    #[serde(skip)]
    pub basis: Basis,
}

/// What a score rests on. Only a mark that was found may replace one on a platform.
#[derive(Clone, Copy, PartialEq)]
pub enum Basis {
    /// An answer was checked, or an override gave points.
    Found,
    /// Nothing was handed in, or only untouched starters.
    NoWork,
    /// There are files, but no answer could be taken from them.
    Unusable,
}

#[derive(Serialize)]
pub struct Mark {
    pub lesson: String,
    pub name: String,
    pub passed: bool,
    pub status: Status,
    pub score: Points,
    pub max_score: u64,
    pub message: String,
    /// The file that was graded.
    pub file: Option<String>,
    /// Why it did not pass, in words that the class shares. It is for the instructor alone.
    #[serde(skip)]
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Failed,
    /// It broke a limit or crashed.
    Stopped,
    NotAttempted,
    /// Only in a report that is written before grading has ended.
    NotChecked,
}

impl Status {
    pub fn in_words(self) -> &'static str {
        match self {
            Status::Passed => "passed",
            Status::Failed => "failed",
            Status::Stopped => "stopped",
            Status::NotAttempted => "not attempted",
            Status::NotChecked => "not checked",
        }
    }

    pub fn sign(self) -> char {
        match self {
            Status::Passed => '✓',
            Status::Failed | Status::Stopped => '✗',
            Status::NotAttempted | Status::NotChecked => '-',
        }
    }
}

impl Report {
    /// `outcome_of` gets an exercise's index and the student's file, and may not know yet.
    pub fn new(
        submission: &Submission,
        assignment: &Assignment,
        outcome_of: impl Fn(usize, &Answer) -> Option<Outcome>,
    ) -> Report {
        let (mut exercises, mut notes) = (Vec::new(), submission.notes.clone());
        for (at, (exercise, work)) in assignment.exercises.iter().zip(&submission.work).enumerate()
        {
            let (status, message) = match work {
                Work::Refused(why) => (Status::Failed, one_line(why)),
                Work::NotAttempted(why) => (Status::NotAttempted, one_line(why)),
                Work::Answer(answer) => match outcome_of(at, answer) {
                    Some(Outcome::Passed) => (Status::Passed, String::new()),
                    Some(Outcome::Failed(message) | Outcome::NotBuilt(message)) => {
                        (Status::Failed, message)
                    }
                    Some(Outcome::Stopped(message)) => (Status::Stopped, message),
                    None => (Status::NotChecked, "Not checked: grading ran out of time.".into()),
                },
            };
            let headline = one_line(message.lines().next().unwrap_or_default());
            if status == Status::Stopped || headline.starts_with(REFUSED) {
                notes.push(format!("{}: {headline}", exercise.name));
            }
            let passed = status == Status::Passed;
            exercises.push(Mark {
                lesson: exercise.name.lesson.clone(),
                name: exercise.name.exercise.clone(),
                passed,
                status,
                score: Points::whole(if passed { exercise.points } else { 0 }),
                max_score: exercise.points,
                message: message.lines().map(one_line).collect::<Vec<_>>().join("\n"),
                file: work.answer().map(|answer| one_line(&answer.file)),
                cause: headline,
            });
        }
        let unchecked = exercises.iter().filter(|mark| mark.status == Status::NotChecked).count();
        if unchecked > 0 {
            notes.push(format!(
                "Grading ran out of time, with {unchecked} of the exercises not checked."
            ));
        }
        Report {
            version: VERSION,
            student: one_line(&submission.student),
            id: submission.id.as_deref().map(one_line),
            seed: submission.seed,
            score: exercises.iter().map(|mark| mark.score).sum(),
            max_score: assignment.max_score(),
            notes: notes.iter().map(|note| one_line(note)).collect(),
            exercises,
            is_of_an_exam: false,
            basis: match submission.work.iter().find_map(Work::answer) {
                Some(_) => Basis::Found,
                None if submission.has_unusable_files => Basis::Unusable,
                None => Basis::NoWork,
            },
        }
    }

    pub fn note(&mut self, note: &str) {
        self.notes.push(one_line(note));
    }

    /// Nothing of a check's report stays: "too high" can be searched on, and a student's own panic
    /// can carry the shapes out. The compiler never sees them, so its errors stay.
    pub fn hide_figures(&mut self) {
        self.is_of_an_exam = true;
        for mark in self.exercises.iter_mut().filter(|mark| mark.status == Status::Failed) {
            let was_built = mark.cause != DOES_NOT_COMPILE && !mark.cause.starts_with(REFUSED);
            if mark.file.is_some() && was_built {
                mark.message = "The check failed. An exam does not show its figures.".into();
            }
        }
    }
}

impl Mark {
    pub fn headline(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

/// Replaces what a terminal would obey, what turns the text around, and what XML cannot hold.
pub fn one_line(text: &str) -> String {
    let shown = |character: char| match character {
        '\t' => ' ',
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => '\u{fffd}',
        _ if character.is_control() => '\u{fffd}',
        _ => character,
    };
    text.chars().map(shown).collect()
}
