//! Moving through source text by its brackets, past comments and strings.

/// A file's text, with blanks in place of its comments and strings.
pub(crate) struct Code(pub(super) String);

impl Code {
    pub fn new(text: &str) -> Code {
        // The compiler counts a tab as four columns.
        Code(text.replace('\t', "    ").lines().map(|line| without_text(line) + "\n").collect())
    }

    /// The first of `stops` from here on, or else the end of the brackets around here.
    pub(super) fn next(&self, from: usize, stops: &str) -> Option<usize> {
        Some(from + first_outside(self.0[from..].char_indices(), "([{", ")]}", stops)?)
    }

    /// The same, backwards.
    pub(super) fn previous(&self, from: usize, stops: &str) -> Option<usize> {
        first_outside(self.0[..from].char_indices().rev(), ")]}", "([{", stops)
    }
}

/// Skips each pair of brackets, up to one of `stops` or a bracket that has no partner.
fn first_outside(
    mut text: impl Iterator<Item = (usize, char)>,
    enter: &str,
    leave: &str,
    stops: &str,
) -> Option<usize> {
    let mut depth = 0;
    let found = text.find(|&(_, c)| {
        let is_end = depth == 0 && (stops.contains(c) || leave.contains(c));
        depth += i32::from(enter.contains(c)) - i32::from(leave.contains(c));
        is_end
    });
    found.map(|(at, _)| at)
}

/// Blanks what stands in brackets.
pub(super) fn without_nested(text: &str) -> String {
    let mut depth = 0;
    blanked(text, |_, c| {
        depth -= i32::from(")]}".contains(c));
        let is_nested = depth > 0;
        depth += i32::from("([{".contains(c));
        is_nested
    })
}

/// Blanks a line's comment, its strings, and characters such as `'('`.
fn without_text(line: &str) -> String {
    let (mut is_comment, mut is_string, mut is_escaped) = (false, false, false);
    blanked(line, |at, c| {
        let is_character =
            line[..at].ends_with('\'') && line[at + c.len_utf8()..].starts_with('\'');
        is_comment |= !is_string && line[at..].starts_with("//");
        is_string ^= c == '"' && !is_escaped && !is_character;
        is_escaped = c == '\\' && !is_escaped;
        (is_comment || is_string || is_character) && c.is_ascii()
    })
}

/// Everything else stays at its place.
fn blanked(text: &str, mut is_blank: impl FnMut(usize, char) -> bool) -> String {
    let mut result = String::new();
    for (at, c) in text.char_indices() {
        if is_blank(at, c) { result += &"    "[..c.len_utf8()] } else { result.push(c) }
    }
    result
}

pub(super) fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub(super) fn last_word(text: &str) -> &str {
    &text[text.trim_end_matches(is_in_word).len()..]
}
