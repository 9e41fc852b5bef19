//! Follows a handle from the call that returned it to every variable that it may be moved into.
//!
//! Whatever this does not understand counts as an escape: a move to somewhere unknown.

mod bindings;
mod calls;
mod known;

use std::collections::HashSet;
use std::ops::Range;

use super::file::File;
use super::tokens::Tokens;
pub(super) use known::PUT;
use known::{LOOK, PASS_ON, TAKE_OUT, USE_UP, WRAP};

/// Recursive code could wrap a handle without end.
const MAX_LAYERS: usize = 4;

/// One layer of what a handle is inside.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Layer {
    Tuple(usize),
    Option,
    Collection,
    /// A part of the tuple that an op returned, which may be a tensor or a smaller tuple.
    Part,
}

/// A variable or field that may hold the handle.
pub(super) struct Home {
    pub name: String,
    /// The token at which the handle gets there.
    pub at: usize,
    /// For a local variable, the tokens during which it may have the handle.
    pub scope: Option<Range<usize>>,
    /// For one that `let` gave the handle, the tokens before anything can have moved it on.
    pub certain: Range<usize>,
    pub is_collection: bool,
    /// The public function that returns this variable.
    pub returned_by: Option<String>,
}

pub(super) struct Flow<'a> {
    file: &'a File,
    tokens: &'a Tokens,
    is_on_host: bool,
    visited: HashSet<(Range<usize>, Vec<Layer>)>,
    /// The home that the handle is being moved out of.
    from: Option<usize>,
    pub homes: Vec<Home>,
    /// The tokens at which it escapes.
    pub escapes: Vec<usize>,
}

impl<'a> Flow<'a> {
    /// `call` is the expression that returns the handle.
    pub fn of(file: &'a File, call: Range<usize>, is_on_host: bool) -> Flow<'a> {
        let (visited, homes, escapes) = Default::default();
        let tokens = &file.tokens;
        let mut flow = Flow { file, tokens, is_on_host, visited, from: None, homes, escapes };
        flow.follow(call, &[]);
        flow
    }

    /// Follows the value of an expression. Returns whether that may move it out of a variable.
    /// `layers` are those around the handle, innermost first.
    fn follow(&mut self, value: Range<usize>, layers: &[Layer]) -> bool {
        if !self.visited.insert((value.clone(), layers.to_vec())) {
            return true;
        }
        let is_too_deep = layers.len() > MAX_LAYERS;
        let moves = if is_too_deep { None } else { self.step(value.clone(), layers) };
        moves.unwrap_or_else(|| {
            self.escapes.push(value.end - 1);
            true
        })
    }

    /// `None` is an escape.
    fn step(&mut self, value: Range<usize>, layers: &[Layer]) -> Option<bool> {
        let (tokens, Range { start, end }) = (self.tokens, value.clone());
        let (function, parent) = (self.file.around(start)?, tokens.parent(start).unwrap_or(start));
        match (tokens.before(start), tokens.text(end)) {
            (_, "?") => return Some(self.follow(start..end + 1, layers)),
            (_, ".") => return self.method(value, layers),
            ("mut", _) if matches!(tokens.before(parent), "take" | "replace" | "swap") => {
                return None;
            }
            ("&" | "mut", _) | (_, "=" | "[") => return Some(false),
            _ if function.body == value => self.returned(function, layers)?,
            ("return", _) => self.returned(function, layers)?,
            // `let _ = x;` does not move `x`.
            ("=", ";") if tokens.before(start - 1) == "_" => return Some(false),
            ("=", ";" | "else" | "}") => self.assigned(value, layers)?,
            ("in" | "match" | "=", "{") => return self.matched(value, layers).map(|()| false),
            ("{" | "}" | ";", ";") => {}
            ("=>", _) => return Some(self.follow(self.file.branches(parent)?, layers)),
            ("(" | "[" | ",", ")" | "]" | ",") if tokens.text(parent) != "{" => {
                return self.argument(parent, start, layers);
            }
            (":" | "{" | ",", "," | "}") if self.file.is_struct(parent) => {
                let field = if tokens.before(start) == ":" { start - 2 } else { start };
                let owner = tokens.before(parent).replace("Self", "self");
                self.field(format!("{owner}.{}", tokens.text(field)), field, layers);
            }
            ("{" | "}" | ";", "}") => {
                return Some(self.follow(self.file.branches(parent)?, layers));
            }
            _ => return None,
        }
        Some(true)
    }

    /// The value is the receiver of a method.
    fn method(&mut self, value: Range<usize>, layers: &[Layer]) -> Option<bool> {
        let (name, close) = self.tokens.call(value.end + 1)?;
        let result = value.start..close + 1;
        let is_copied = self.tokens.text(close + 2) == "cloned";
        let inner = match (name, layers.split_last()) {
            ("cpu", None) if !self.is_on_host => return Some(true),
            ("unwrap" | "expect", Some((Layer::Option, inner))) => inner,
            ("unwrap" | "expect" | "take" | "borrow_mut", _) => layers,
            // A collection's clone has handles that are known by the lines of the originals.
            ("clone" | "to_vec", Some(_)) => {
                self.follow(result, layers);
                return Some(false);
            }
            _ if PASS_ON.contains(&name) => layers,
            // The op returned a list.
            ("remove" | "swap_remove" | "pop", None) => layers,
            // Any other op borrows the handle, or uses it up.
            (_, None | Some((Layer::Part, _))) => return Some(false),
            (_, Some((_, inner))) if TAKE_OUT.contains(&name) => {
                self.follow(result, inner);
                return Some(false);
            }
            _ if (LOOK.contains(&name) || PUT.contains(&name)) && !is_copied => return Some(false),
            _ => return None,
        };
        Some(self.follow(result, inner))
    }

    /// The value that starts at `start` is one of the items in a pair of brackets.
    fn argument(&mut self, open: usize, start: usize, layers: &[Layer]) -> Option<bool> {
        let tokens = self.tokens;
        let (items, end) = (tokens.items(open), tokens.partner(open) + 1);
        let place = items.iter().position(|item| item.start == start)?;
        let inside = |layer: Layer| [layers, &[layer]].concat();
        let name = tokens.before(open);
        if name == "!" {
            // Macros that print or compare only borrow.
            let is_vec = tokens.before(open - 1) == "vec";
            let is_borrowed = ["print", "assert", "format", "write"]
                .iter()
                .any(|word| tokens.before(open - 1).contains(word));
            return match is_vec {
                true => Some(self.follow(open - 2..end, &inside(Layer::Collection))),
                false => is_borrowed.then_some(false),
            };
        } else if !tokens.is_name(open - 1) {
            return Some(match (tokens.text(open), items.len()) {
                ("[", _) => self.follow(open..end, &inside(Layer::Collection)),
                (_, 1) => self.follow(open..end, layers),
                _ => self.follow(open..end, &inside(Layer::Tuple(place))),
            });
        }
        let call = tokens.chain_start(open - 1)?..end;
        let callee = tokens.joined(call.start..open);
        let is_method = tokens.before(open - 1) == ".";
        let defined = self.callees(open);
        if callee == "Some" {
            self.follow(call, &inside(Layer::Option));
        } else if WRAP.contains(&callee.as_str()) {
            self.follow(call, layers);
        } else if !defined.is_empty() && (callee == name || call.start + 3 == open) {
            defined.iter().try_for_each(|function| self.parameter(function, place, layers))?;
            // `model.forward(x)` may be this file's `forward`, or another type's.
            if callee != name && !callee.starts_with("self.") && !USE_UP.contains(&name) {
                return None;
            }
        } else if is_method && PUT.contains(&name) {
            self.stored(call.start..open - 2, start, &inside(Layer::Collection))?;
        } else if !USE_UP.contains(&name) {
            return None;
        }
        Some(true)
    }
}
