//! A Rust file as a list of tokens, with its brackets matched.
//!
//! A parser such as `syn` would take longer to build than the engine does, in every learner's first
//! build. Tokens and brackets are enough to follow a value through ordinary code.

use std::ops::Range;

/// A line and a column, both from 1, as the compiler counts them.
pub(in crate::explain) type Position = (u32, u32);

const PAIRS: [&str; 14] =
    ["::", "=>", "->", "==", "!=", "<=", ">=", "+=", "-=", "*=", "/=", "||", "&&", ".."];
const KEYWORDS: [&str; 11] =
    ["break", "else", "for", "if", "in", "let", "match", "move", "mut", "return", "while"];

struct Token {
    text: String,
    position: Position,
    /// The innermost open bracket around it.
    parent: Option<usize>,
    /// For a bracket, the other one of its pair. For any other token, itself.
    partner: usize,
}

/// Tokens are known by their index. Comments are left out.
pub(super) struct Tokens(Vec<Token>);

impl Tokens {
    pub fn new(mut rest: &str) -> Tokens {
        let (mut tokens, mut open, mut position) = (Vec::<Token>::new(), Vec::new(), (1, 1));
        while !rest.is_empty() {
            let (text, after) = rest.split_at(token_length(rest));
            let is_comment = text.starts_with("//") || text.starts_with("/*");
            if !is_comment && !text.trim().is_empty() {
                let index = tokens.len();
                let opener = if matches!(text, ")" | "]" | "}") { open.pop() } else { None };
                let (parent, partner) = (open.last().copied(), opener.unwrap_or(index));
                tokens.push(Token { text: text.into(), position, parent, partner });
                tokens[partner].partner = index;
                open.extend(matches!(text, "(" | "[" | "{").then_some(index));
            }
            position = text.chars().fold(position, |(line, column), c| match c {
                '\n' => (line + 1, 1),
                '\t' => (line, column + 4),
                _ => (line, column + 1),
            });
            rest = after;
        }
        Tokens(tokens)
    }

    pub fn all(&self) -> Range<usize> {
        0..self.0.len()
    }

    /// The token that starts exactly there.
    pub fn at(&self, position: Position) -> Option<usize> {
        self.0.binary_search_by_key(&position, |token| token.position).ok()
    }

    /// Empty past the end of the file.
    pub fn text(&self, index: usize) -> &str {
        self.0.get(index).map_or("", |token| &token.text)
    }

    pub fn before(&self, index: usize) -> &str {
        self.text(index.wrapping_sub(1))
    }

    pub fn joined(&self, range: Range<usize>) -> String {
        range.map(|index| self.text(index)).collect()
    }

    pub fn line(&self, index: usize) -> u32 {
        self.0[index].position.0
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        self.0.get(index)?.parent
    }

    pub fn partner(&self, index: usize) -> usize {
        self.0.get(index).map_or(index, |token| token.partner)
    }

    pub fn is_name(&self, index: usize) -> bool {
        let text = self.text(index);
        text.chars().all(is_in_word) && !text.is_empty() && !KEYWORDS.contains(&text)
    }

    /// Whether the name at this token is a field, a method or the end of a path, and so no variable.
    pub fn is_qualified(&self, name: usize) -> bool {
        matches!(self.before(name), "." | "::")
    }

    /// The tokens in `range` that have the same text as the one at `name`.
    pub fn occurrences(
        &self,
        name: usize,
        range: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = usize> {
        range.filter(move |&index| self.text(index) == self.text(name))
    }

    /// The first of these texts from `index` on, or else the end of the brackets around it. It
    /// steps over what is in other brackets.
    pub fn next_of(&self, mut index: usize, texts: &[&str]) -> usize {
        while !texts.contains(&self.text(index))
            && !matches!(self.text(index), ")" | "]" | "}" | "")
        {
            index = self.partner(index) + 1;
        }
        index
    }

    /// The same, backwards: the token after the last of these texts before `index`.
    pub fn after_last_of(&self, mut index: usize, texts: &[&str]) -> usize {
        while !texts.contains(&self.before(index))
            && !matches!(self.before(index), "(" | "[" | "{" | "")
        {
            index = self.partner(index - 1);
        }
        index
    }

    /// The parts between the commas in a pair of brackets.
    pub fn items(&self, open: usize) -> Vec<Range<usize>> {
        let (mut items, mut start) = (Vec::new(), open + 1);
        while start < self.partner(open) {
            let end = self.next_of(start, &[","]);
            items.push(start..end);
            start = end + 1;
        }
        items
    }

    /// Where a chain such as `a::b(c)?.d[0].e` starts, given its last token.
    pub fn chain_start(&self, mut index: usize) -> Option<usize> {
        loop {
            let is_closing = matches!(self.text(index), ")" | "]");
            index = self.partner(index);
            let is_continued = self.is_name(index.wrapping_sub(1))
                || matches!(self.before(index), ")" | "]" | "?");
            index = match self.before(index) {
                _ if self.text(index) == "?" || (is_closing && is_continued) => index - 1,
                ">" | "!" if is_closing => return None,
                _ if !is_closing && !self.is_name(index) => return None,
                "." | "::" => index.checked_sub(2)?,
                _ => return Some(index),
            };
        }
    }

    /// The call whose method or path starts at this token: its name and its closing bracket.
    pub fn call(&self, mut index: usize) -> Option<(&str, usize)> {
        while self.text(index + 1) == "::" && self.is_name(index + 2) {
            index += 2;
        }
        let is_generic = self.text(index + 1) == "::";
        let open = if is_generic { self.next_of(index, &[">", ";"]) } else { index };
        let open = (open + 1..).find(|&next| !is_generic || self.text(next) != ">")?;
        (self.is_name(index) && self.text(open) == "(")
            .then(|| (self.text(index), self.partner(open)))
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// In bytes, of the token, comment or space that `text` starts with.
fn token_length(text: &str) -> usize {
    let through = |start: usize, end: &str| {
        text[start..].find(end).map_or(text.len(), |at| start + at + end.len())
    };
    let word = text.find(|c| !is_in_word(c)).unwrap_or(text.len());
    let hashes = text[word..].bytes().take_while(|&byte| byte == b'#').count();
    let mut chars = text.chars();
    match (chars.next(), chars.next(), chars.next()) {
        (Some('/'), Some('/'), _) => through(2, "\n"),
        (Some('/'), Some('*'), _) => comment_length(text),
        (Some('"'), ..) => quoted_length(text, '"'),
        // Any other `'` starts a lifetime or a label.
        (Some('\''), Some('\\'), _) | (Some('\''), _, Some('\'')) => quoted_length(text, '\''),
        _ if matches!(&text[..word], "r" | "br" | "cr")
            && text[word + hashes..].starts_with('"') =>
        {
            through(word + hashes + 1, &format!("\"{}", "#".repeat(hashes)))
        }
        _ if word > 0 => word,
        _ if PAIRS.iter().any(|pair| text.starts_with(pair)) => 2,
        (first, ..) => first.map_or(0, char::len_utf8),
    }
}

fn quoted_length(text: &str, quote: char) -> usize {
    let mut is_escaped = false;
    let closing = text.char_indices().skip(1).find(|&(_, c)| {
        let closes = c == quote && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        closes
    });
    closing.map_or(text.len(), |(at, _)| at + 1)
}

/// Block comments nest.
fn comment_length(text: &str) -> usize {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 && at < text.len() {
        (depth, at) = match &text.as_bytes()[at..] {
            [b'/', b'*', ..] => (depth + 1, at + 2),
            [b'*', b'/', ..] => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    at
}
