//! Names a handle by the variable that holds it.
//!
//! At run time a handle knows only the line and column of the call that returned it. The source
//! tells the rest. `flow` finds every variable that the handle may be moved into, and this module
//! keeps those that can be alive where the program is now. It gives no name rather than a wrong one.

mod file;
mod flow;
mod scopes;
#[cfg(test)]
mod tests;
mod tokens;

pub(super) use file::File;
use flow::{Flow, Home, PUT};
use tokens::Position;

/// More names than this tell the reader nothing.
const MAX_NAMES: usize = 3;

/// The live handles that one call has returned.
pub(super) struct Handles<'a> {
    pub call: Position,
    /// The op that made them. It is not the function that was called, if that only ran the op.
    pub op: &'a str,
    pub count: usize,
    pub is_on_host: bool,
    /// Where the program is, if that is in the same file.
    pub now: Option<Position>,
    /// The call that made the oldest live handle that is newer than these, if it is in that file.
    pub next: Option<Position>,
}

/// What holds some handles.
pub(super) struct Variable {
    /// The handles are in one of these, or spread over them.
    pub names: Vec<String>,
    /// The line that puts them there.
    pub line: u32,
    pub is_collection: bool,
    /// The function that returns it to another file, unless it is known not to have done so yet.
    pub returned_by: Option<String>,
    /// The call that is running, if one of the handles may be an intermediate result of it.
    pub or_inside: Option<String>,
}

impl File {
    pub fn variable(&self, handles: &Handles) -> Option<Variable> {
        let (tokens, call) = (&self.tokens, self.tokens.at(handles.call)?);
        let (callee, close) = tokens.call(call)?;
        let now = handles.now.and_then(|now| tokens.at(now));
        // A `forward` gives its line to every handle that is made in it, and not only to its result.
        let is_op = handles.op.rsplit("::").next() == Some(callee);
        // If the caller has made a handle since, these are from an earlier round of its loop.
        let head = |index: usize| self.around(index).map(|function| function.head);
        let next = handles.next.and_then(|next| tokens.at(next));
        let has_returned = next.is_some_and(|next| next != call && head(next) == head(call));
        let is_running = !is_op && now == Some(call) && !has_returned;
        if (is_running && handles.count == 1) || (!is_op && self.may_keep(callee, handles.op)) {
            return None;
        }

        let flow = Flow::of(self, tokens.chain_start(call)?..close + 1, handles.is_on_host);
        // A closure runs at any time and on anyone's stack, so its place rules nothing out.
        let known = now.filter(|&now| self.around(now).is_some_and(|inner| !inner.is_closure));
        let is_certain = |home: &&Home| now.is_some_and(|now| home.certain.contains(&now));
        let mut homes: Vec<&Home> = flow.homes.iter().filter(is_certain).collect();
        if !(handles.count == 1 && matches!(homes[..], [only] if !only.is_collection)) {
            if flow.escapes.iter().any(|&escape| self.may_have_run(escape, known)) {
                return None;
            }
            homes = flow.homes.iter().filter(|home| self.may_hold(home, known)).collect();
        }

        let holds_one = |home: &&Home| !home.is_collection && home.scope.is_some();
        if !homes.iter().all(holds_one) {
            // A variable that only passes each handle on to a collection is not what keeps them.
            homes.retain(|home| handles.count == 1 || !holds_one(home) || is_certain(home));
        } else if !is_op && handles.count > homes.len() + usize::from(is_running) {
            return None;
        }
        let mut names: Vec<String> = Vec::new();
        for home in &homes {
            names.extend((!names.contains(&home.name)).then(|| home.name.clone()));
        }
        let last = homes.last().filter(|_| names.len() <= MAX_NAMES)?;
        let is_here =
            known.is_some_and(|now| last.scope.as_ref().is_some_and(|own| own.contains(&now)));
        Some(Variable {
            line: tokens.line(if homes.len() == 1 { last.at } else { call }),
            names,
            is_collection: homes.iter().all(|home| home.is_collection),
            returned_by: last.returned_by.clone().filter(|_| !is_here),
            or_inside: is_running.then(|| callee.into()),
        })
    }

    /// Whether a function that ran this op may have kept its handle, and returned another.
    fn may_keep(&self, function: &str, op: &str) -> bool {
        let tokens = &self.tokens;
        let stores = |index: usize| match tokens.text(index) {
            "=" => matches!(tokens.before(index - 1), "." | "*" | "(" | "["),
            word => tokens.before(index) == "." && PUT.contains(&word),
        };
        matches!(op, "clone" | "detach")
            || self.fns_named(function).any(|function| function.body.clone().any(stores))
    }

    fn may_hold(&self, home: &Home, now: Option<usize>) -> bool {
        let (Some(scope), None) = (&home.scope, &home.returned_by) else {
            return self.may_have_run(home.at, now);
        };
        let Some(now) = now else {
            // Nothing can be observed between a `let` and a move that follows it with no call.
            let mut calls = scope.clone().filter(|&index| self.tokens.text(index) == "(");
            let is_moved = (1..scope.end).contains(&home.certain.end);
            return !is_moved || calls.nth(1).is_some();
        };
        // A call through a variable, such as a closure that was passed in, may lead anywhere.
        let calls_a_variable = |index: usize| {
            self.tokens.call(index).is_some()
                && !self.tokens.is_qualified(index)
                && self.declaration(index).is_some()
        };
        let is_elsewhere = self.fn_around(home.at).is_some_and(|own| !own.body.contains(&now));
        let is_on_the_stack = scope.contains(&now)
            || (is_elsewhere && scope.clone().any(calls_a_variable))
            || self.callers(now).iter().any(|callee| self.mentions(scope.clone(), callee));
        is_on_the_stack && self.may_have_run(home.at, Some(now))
    }

    /// Whether the program can have passed a token on its way to `now`.
    fn may_have_run(&self, index: usize, now: Option<usize>) -> bool {
        let Some(now) = now else { return true };
        let (theirs, ours) = (self.callers(index), self.callers(now));
        let is_ahead = index > now
            && theirs.first().map(|own| own.head) == ours.first().map(|own| own.head)
            && !self.share_a_loop(index, now);
        let is_related = theirs
            .iter()
            .any(|caller| caller.is_public || ours.iter().any(|our| our.head == caller.head));
        // A function that has callers may have run before, to its end.
        is_related && !(is_ahead && matches!(ours[..], [only] if !only.is_public))
    }
}
