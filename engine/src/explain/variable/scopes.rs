//! Where a file's variables are declared, and where its blocks and statements end.

use std::ops::Range;

use super::file::File;

impl File {
    /// The name in the `let` or the parameter that declares the variable at this token, and its
    /// scope. `None` if something else may declare it, such as a `for` or a closure.
    pub(super) fn declaration(&self, name: usize) -> Option<(usize, Range<usize>)> {
        let (tokens, function) = (&self.tokens, self.fn_around(name)?);
        for index in tokens.occurrences(name, function.head + 1..name).rev() {
            if index < function.body.start {
                return Some((index, function.body.clone()));
            }
            match self.declares(index) {
                Some(scope) if scope.contains(&name) => return Some((index, scope)),
                None if self.may_declare(index) => return None,
                _ => {}
            }
        }
        None
    }

    /// The token before the pattern that this name would be in.
    fn before_pattern(&self, mut index: usize) -> usize {
        let tokens = &self.tokens;
        loop {
            let start = tokens.after_last_of(index, &["let", "for", "|", "in", "=", ":", ";", "}"]);
            match tokens.before(start) {
                "(" | "[" => index = start - 1,
                _ => return start.saturating_sub(1),
            }
        }
    }

    /// The scope of the variable, if this name is in the pattern of a `let` statement.
    pub(super) fn declares(&self, name: usize) -> Option<Range<usize>> {
        let (tokens, keyword) = (&self.tokens, self.before_pattern(name));
        (tokens.text(keyword) == "let" && matches!(tokens.before(keyword), "{" | "}" | ";"))
            .then(|| tokens.next_of(keyword, &[";"])..tokens.next_of(keyword, &[]))
    }

    /// Whether this name is in the pattern of a `for`, an `if let` or a closure.
    fn may_declare(&self, name: usize) -> bool {
        let (tokens, before) = (&self.tokens, self.before_pattern(name));
        let is_parameter =
            self.functions.iter().any(|one| (one.head..one.body.start).contains(&name));
        matches!(tokens.text(before), "for" | "let") || is_parameter
    }

    /// `all`, if this name is the variable of a `for name in &mut all` around it.
    pub(super) fn iterated(&self, name: usize) -> Option<Range<usize>> {
        let tokens = &self.tokens;
        let mut earlier = tokens.occurrences(name, self.fn_around(name)?.head..name);
        let declared = earlier.rfind(|&index| self.may_declare(index))?;
        let body = tokens.next_of(declared, &["{"]);
        if tokens.text(declared + 1) != "in" || !(body..tokens.partner(body)).contains(&name) {
            return None;
        }
        let all = declared + 2..body;
        match tokens.joined(all.clone()) {
            text if text.starts_with("&mut") => Some(all.start + 2..all.end),
            text => text.ends_with(".iter_mut()").then(|| all.start..all.end - 4),
        }
    }

    /// The expression whose value is that of the block at `open`: the block itself, or its whole
    /// `if` or `match`.
    pub(super) fn branches(&self, open: usize) -> Option<Range<usize>> {
        let tokens = &self.tokens;
        let mut end = tokens.partner(open) + 1;
        if self.functions.iter().any(|function| function.body == (open..end))
            || matches!(tokens.before(open), "=" | "=>" | ";" | "{" | "}" | "(" | ",")
        {
            return Some(open..end);
        }
        let mut start = tokens.after_last_of(open, &["if", "match", ";"]).checked_sub(1)?;
        while tokens.before(start) == "else" {
            start = tokens.after_last_of(start, &["if", ";"]).checked_sub(1)?;
        }
        while tokens.text(end) == "else" {
            let block = tokens.next_of(end, &["{"]);
            end = tokens.partner(block).max(block) + 1;
        }
        matches!(tokens.text(start), "if" | "match").then_some(start..end)
    }

    pub(super) fn is_struct(&self, open: usize) -> bool {
        self.tokens.before(open).starts_with(char::is_uppercase)
            && self.functions.iter().all(|function| function.body.start != open)
            && self.tokens.chain_start(open - 1).is_some_and(|start| {
                matches!(self.tokens.before(start), "=" | "(" | "," | "{" | "}" | ";" | "return")
            })
    }

    /// The `;` of the statement that a token is in, or the end of its block.
    pub(super) fn statement_end(&self, mut index: usize) -> usize {
        let tokens = &self.tokens;
        while let Some(open) = tokens.parent(index).filter(|&open| tokens.text(open) != "{") {
            index = open;
        }
        tokens.next_of(index, &[";"])
    }
}
