//! The compiler's errors, and whose they are.

use serde::Deserialize;

use super::layout::Layout;
use super::{DOES_NOT_COMPILE, Rejection};
use crate::process::Finished;

const MAX_CHARACTERS: usize = 8000;
/// The codes for a library that cannot be loaded. They point at the line that uses it.
const OF_A_LIBRARY: [&str; 5] = ["E0460", "E0463", "E0464", "E0514", "E0786"];
/// The codes for an import or a path that leads nowhere.
const UNRESOLVED: [&str; 2] = ["E0432", "E0433"];

pub(super) struct Diagnostics {
    errors: Vec<Diagnostic>,
    /// What was not JSON, such as the last words of a compiler that ran out of memory.
    rest: String,
}

#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    message: String,
    code: Option<Code>,
    spans: Vec<Span>,
    rendered: String,
    #[serde(skip)]
    line_in_answer: Option<usize>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

#[derive(Deserialize)]
struct Span {
    file_name: String,
    line_start: usize,
    text: Vec<Line>,
}

#[derive(Deserialize)]
struct Line {
    text: String,
    highlight_start: usize,
    highlight_end: usize,
}

impl Diagnostics {
    /// With `has_lints`, a warning on the answer counts as an error.
    pub fn parse(output: &str, layout: &Layout, has_lints: bool) -> Diagnostics {
        let mut all = Diagnostics { errors: Vec::new(), rest: String::new() };
        for line in output.lines() {
            let Ok(mut said) = serde_json::from_str::<Diagnostic>(line) else {
                all.rest.extend([line, "\n"].into_iter().filter(|_| !line.starts_with('{')));
                continue;
            };
            let own = said.spans.iter().find(|span| layout.is_an_exercise(&span.file_name));
            said.line_in_answer = own.map(|span| span.line_start);
            let is_lint = has_lints && said.level == "warning" && own.is_some();
            all.errors.extend((said.level.starts_with("error") || is_lint).then_some(said));
        }
        all
    }

    fn has_errors_in_code(&self) -> bool {
        self.errors.iter().any(|error| !error.spans.is_empty())
    }

    /// Whether the answer asks for a file that the compiler may not read.
    pub fn was_denied_a_file(&self) -> bool {
        let is_denied = |it: &Diagnostic| it.message.ends_with("(os error 13)");
        self.errors.iter().any(|it| it.line_in_answer.is_some() && is_denied(it))
    }

    pub fn first_line_in_answer(&self) -> Option<usize> {
        self.errors.iter().find_map(|error| error.line_in_answer)
    }

    /// Each word of the paths that lead nowhere, after the file that it is in.
    pub fn unresolved_names(&self) -> impl Iterator<Item = (&str, &str)> {
        let errors = self.errors.iter().filter(|error| error.is_one_of(&UNRESOLVED));
        errors.flat_map(|error| &error.spans).flat_map(|span| {
            let words = span.text.iter().flat_map(|line| {
                line.highlighted().split(|it: char| !it.is_alphanumeric() && it != '_')
            });
            words.map(|word| (span.file_name.as_str(), word))
        })
    }

    pub fn rejection(&self, finished: &Finished) -> Option<Rejection> {
        if finished.succeeded && self.errors.is_empty() {
            return None;
        }
        let all = self.errors.iter().map(|error| &error.rendered).chain([&self.rest]);
        let text: String = all.flat_map(|text| text.chars()).take(MAX_CHARACTERS).collect();
        let mistakes = format!("{DOES_NOT_COMPILE}\n\n{}", text.trim());
        let lacks_a_library =
            self.errors.iter().any(|it| it.is_one_of(&OF_A_LIBRARY) && it.line_in_answer.is_none());
        Some(if let Some(overrun) = &finished.overrun {
            Rejection::Stopped(format!("The compiler was stopped: it {overrun}."))
        } else if text.trim().is_empty() {
            Rejection::Stopped("The compiler was killed.".into())
        } else if lacks_a_library || !self.has_errors_in_code() {
            Rejection::Stopped(format!("The build failed.\n\n{}", text.trim()))
        } else if self.first_line_in_answer().is_some() {
            Rejection::OfTheAnswer(mistakes)
        } else {
            Rejection::OfTheLesson(mistakes)
        })
    }
}

impl Diagnostic {
    fn is_one_of(&self, codes: &[&str]) -> bool {
        self.code.as_ref().is_some_and(|it| codes.contains(&&*it.code))
    }
}

impl Line {
    /// The compiler counts characters, from 1.
    fn highlighted(&self) -> &str {
        let at = |column: usize| {
            let found = self.text.char_indices().nth(column.saturating_sub(1));
            found.map_or(self.text.len(), |(index, _)| index)
        };
        self.text.get(at(self.highlight_start)..at(self.highlight_end)).unwrap_or_default()
    }
}
