//! Follows a handle from the call that returned it to every variable that it may be moved into.
//!
//! Whatever this does not understand counts as an escape: a move to somewhere unknown.

use std::collections::HashSet;
use std::ops::Range;

use super::file::{File, Function};
use super::tokens::Tokens;

/// Methods that return the handle that they were given, always or when they have nothing to do.
const PASS_ON: [&str; 9] = [
    "named",
    "requires_grad_",
    "to",
    "to_dtype",
    "cpu",
    "contiguous",
    "dropout",
    "flatten",
    "map_err",
];
/// Functions whose result is, or only wraps, their argument.
const WRAP: [&str; 5] = ["Ok", "Box::new", "Rc::new", "RefCell::new", "Cell::new"];
/// Functions that return what their closure returns.
const RUN: [&str; 4] = ["no_grad", "enable_grad", "autocast", "inference_mode"];
/// Methods that put their argument into their receiver.
pub(super) const PUT: [&str; 8] =
    ["push", "push_back", "push_front", "insert", "extend", "replace", "set", "get_or_insert"];
/// Methods that take an element out of their receiver.
const TAKE_OUT: [&str; 7] =
    ["pop", "pop_back", "pop_front", "remove", "swap_remove", "unwrap", "expect"];
/// Methods that leave the elements of a collection or an `Option` where they are, or drop them.
const LOOK: [&str; 23] = [
    "as_mut",
    "as_ref",
    "as_slice",
    "back",
    "borrow",
    "clear",
    "contains_key",
    "entry",
    "first",
    "front",
    "get",
    "is_empty",
    "is_none",
    "is_some",
    "iter",
    "iter_mut",
    "keys",
    "last",
    "len",
    "retain",
    "truncate",
    "values",
    "windows",
];
/// Functions and ops that are done with their argument when they return.
const USE_UP: [&str; 19] = [
    "drop",
    "step",
    "forward",
    "add",
    "add_",
    "sub",
    "sub_",
    "mul",
    "mul_",
    "div",
    "div_",
    "copy_",
    "matmul",
    "linear",
    "cross_entropy",
    "mse_loss",
    "backward_with",
    "cat",
    "stack",
];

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
        let mut defined: Vec<&Function> = self.file.fns_named(name).collect();
        defined.extend(self.file.closure_named(open - 1).filter(|_| callee == name));
        defined.retain(|function| self.file.parameters(function).len() == items.len());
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

    /// The value is an argument of a function in this file.
    fn parameter(&mut self, to: &Function, place: usize, layers: &[Layer]) -> Option<()> {
        let tokens = self.tokens;
        let start = *self.file.parameters(to).get(place)?;
        let homes = self.homes.len();
        self.pattern(start..tokens.next_of(start, &[":"]), to.body.clone(), layers)?;
        // The function has other callers too, so its parameter may hold some other handle.
        self.homes[homes..].iter_mut().for_each(|home| home.certain = 0..0);
        Some(())
    }

    /// The value is the right side of `=`.
    fn assigned(&mut self, value: Range<usize>, layers: &[Layer]) -> Option<()> {
        let (tokens, sign) = (self.tokens, value.start - 1);
        let start = tokens.after_last_of(sign, &[";", "}", "=>"]);
        if tokens.text(start) != "let" {
            return self.stored(start..sign, sign, layers);
        }
        let scope = tokens.next_of(sign, &[";"])..tokens.next_of(sign, &[]);
        self.pattern(start + 1..tokens.next_of(start, &[":", "="]), scope, layers)
    }

    /// The value is what a `for`, a `match` or an `if let` takes apart.
    fn matched(&mut self, value: Range<usize>, layers: &[Layer]) -> Option<()> {
        let (tokens, keyword) = (self.tokens, value.start - 1);
        let body = value.end..tokens.partner(value.end);
        let pattern = |first: &str| tokens.after_last_of(keyword, &[first])..keyword;
        match tokens.text(keyword) {
            "in" => self.pattern(pattern("for"), body, layers.split_last()?.1),
            "=" => self.pattern(pattern("let"), body, layers),
            _ => body.clone().try_for_each(|arrow| {
                if tokens.text(arrow) != "=>" || tokens.parent(arrow) != Some(body.start) {
                    return Some(());
                }
                let arm = match tokens.text(arrow + 1) {
                    "{" => arrow + 1..tokens.partner(arrow + 1),
                    _ => arrow..tokens.next_of(arrow, &[","]),
                };
                self.pattern(tokens.after_last_of(arrow, &[",", "}"])..arrow, arm, layers)
            }),
        }
    }

    fn pattern(
        &mut self,
        pattern: Range<usize>,
        scope: Range<usize>,
        layers: &[Layer],
    ) -> Option<()> {
        let tokens = self.tokens;
        let start = pattern.start + usize::from(tokens.text(pattern.start) == "mut");
        if tokens.text(start) == "(" {
            let (parts, inner) = self.destructured(start, layers)?;
            return parts.into_iter().try_for_each(|part| self.pattern(part, scope.clone(), inner));
        } else if tokens.text(start) == "Some" {
            let inner = layers.strip_suffix(&[Layer::Option]).unwrap_or(layers);
            return self.pattern(start + 2..tokens.partner(start + 1), scope, inner);
        } else if start + 1 != pattern.end {
            return None;
        } else if !matches!(tokens.text(start), "_" | "None") {
            self.local(start, start, scope, layers);
        }
        Some(())
    }

    /// The parts of `(a, b)` that may get the handle, and the layers that are left.
    fn destructured<'l>(
        &self,
        open: usize,
        layers: &'l [Layer],
    ) -> Option<(Vec<Range<usize>>, &'l [Layer])> {
        let parts = self.tokens.items(open);
        let has_rest = parts.iter().any(|part| self.tokens.text(part.start) == "..");
        match layers.split_last() {
            _ if has_rest => None,
            Some((&Layer::Tuple(place), inner)) => Some((vec![parts.get(place)?.clone()], inner)),
            // The op itself returned a tuple.
            _ => Some((parts, &[Layer::Part])),
        }
    }

    /// The handle is put into a place that exists already, at the token `at`.
    fn stored(&mut self, mut place: Range<usize>, at: usize, layers: &[Layer]) -> Option<()> {
        let (tokens, mut layers) = (self.tokens, layers.to_vec());
        if tokens.text(place.start) == "(" && tokens.partner(place.start) + 1 == place.end {
            let (parts, inner) = self.destructured(place.start, &layers)?;
            return parts.into_iter().try_for_each(|part| self.stored(part, at, inner));
        }
        let is_through_pointer = tokens.text(place.start) == "*";
        place.start += usize::from(is_through_pointer);
        let is_in_cell = tokens.joined(place.clone()).ends_with(".borrow_mut()");
        place.end -= if is_in_cell { 4 } else { 0 };
        while tokens.before(place.end) == "]" {
            place.end = tokens.partner(place.end - 1);
            layers.push(Layer::Collection);
        }
        if place.is_empty() || !place.clone().all(|at| tokens.is_name(at) || tokens.text(at) == ".")
        {
            return None;
        } else if place.len() > 1 {
            self.field(tokens.joined(place.clone()), place.end - 1, &layers);
        } else if tokens.text(place.start) != "_" {
            let (declared, scope) = self.file.declaration(place.start)?;
            let is_parameter = !self.file.fn_around(at)?.body.contains(&declared);
            let is_borrowed = is_parameter && tokens.text(declared + 2) == "&";
            if is_through_pointer && !is_borrowed && !is_in_cell {
                return None;
            }
            let home = self.local(declared, at, scope, &layers);
            // The handle outlives a name that only points to where it is.
            if is_borrowed || is_in_cell {
                self.homes[home].scope = None;
            }
        }
        Some(())
    }

    /// Adds a local variable, and follows each use of it. Returns its place in `homes`.
    fn local(&mut self, name: usize, at: usize, scope: Range<usize>, layers: &[Layer]) -> usize {
        let (tokens, home) =
            (self.tokens, self.add_home(self.tokens.text(name).into(), at, layers));
        let (mut alive, mut certain) =
            (scope.clone(), if name == at { scope.clone() } else { 0..0 });
        let (outer, mut shadows) = (self.from.replace(home), Vec::<Range<usize>>::new());
        for index in scope.clone().filter(|&index| tokens.text(index) == tokens.text(name)) {
            let is_other = matches!(tokens.before(index), "." | "::")
                || matches!(tokens.text(index + 1), ":" | "::" | "(" | "!")
                || shadows.iter().any(|shadow| shadow.contains(&index));
            if is_other {
                continue;
            } else if let Some(shadow) = self.file.declares(index) {
                shadows.push(shadow);
            } else if self.follow(index..index + 1, layers) {
                let end = self.file.statement_end(index);
                certain.end = certain.end.min(index);
                // A move in the variable's own block always happens, and only `=` can undo it.
                let is_whole = layers.is_empty() || tokens.text(index + 1) != ".";
                let is_refilled = tokens.before(name) == "mut"
                    && (end..scope.end).any(|later| tokens.text(later) == tokens.text(name));
                let is_final = is_whole && !is_refilled;
                if is_final && tokens.next_of(end, &[]) == scope.end {
                    alive.end = alive.end.min(end);
                }
            }
        }
        self.from = outer;
        (self.homes[home].scope, self.homes[home].certain) = (Some(alive), certain);
        home
    }

    /// Adds a field, and follows each use of a field of that name.
    fn field(&mut self, name: String, at: usize, layers: &[Layer]) {
        let (tokens, home) = (self.tokens, self.add_home(name.clone(), at, layers));
        let outer = self.from.replace(home);
        for index in tokens.all().filter(|&index| tokens.text(index) == tokens.text(at)) {
            let is_of_another_type = name.starts_with("self.")
                && tokens.before(index.saturating_sub(1)) == "self"
                && self.file.self_type(index) != self.file.self_type(at);
            if tokens.before(index) == "." && tokens.call(index).is_none() && !is_of_another_type {
                match tokens.chain_start(index) {
                    Some(start) => drop(self.follow(start..index + 1, layers)),
                    None => self.escapes.push(index),
                }
            }
        }
        self.from = outer;
    }

    fn add_home(&mut self, name: String, at: usize, layers: &[Layer]) -> usize {
        let is_collection =
            layers.iter().any(|&layer| !matches!(layer, Layer::Option | Layer::Part));
        let (scope, certain, returned_by) = (None, 0..0, None);
        self.homes.push(Home { name, at, scope, certain, is_collection, returned_by });
        self.homes.len() - 1
    }

    /// The value is the result of a function or a closure.
    fn returned(&mut self, function: &Function, layers: &[Layer]) -> Option<()> {
        let (tokens, head) = (self.tokens, function.head);
        let (name, seen_in) = if !function.is_closure {
            (head, tokens.all())
        } else if tokens.before(head) == "=" && tokens.before(head - 2) == "let" {
            (head - 2, function.body.end..tokens.next_of(head, &[]))
        } else {
            return self.called_back(head, layers);
        };
        if function.is_public {
            // The callers in other files are out of sight. The variable is known there by its function.
            match self.from.filter(|&home| function.body.contains(&self.homes[home].at)) {
                Some(home) => self.homes[home].returned_by = Some(tokens.text(name).into()),
                None => self.escapes.push(function.body.end - 1),
            }
        }
        let outer = self.from.take();
        let is_method = !function.is_closure && self.file.self_type(head).is_some();
        for index in seen_in.filter(|&index| tokens.text(index) == tokens.text(name)) {
            let is_followed = match (tokens.call(index), tokens.chain_start(index)) {
                _ if tokens.before(index) == "fn" => true,
                _ if function.is_closure && matches!(tokens.before(index), "." | "::") => true,
                _ if is_method && !matches!(tokens.before(index), "." | "::") => true,
                (Some((_, close)), Some(start)) => {
                    self.follow(start..close + 1, layers);
                    true
                }
                _ => self.called_back(index, layers).is_some(),
            };
            self.escapes.extend((!is_followed).then_some(index));
        }
        self.from = outer;
        // A method of that name may be another type's.
        (self.file.fns_named(tokens.text(name)).count() <= 1).then_some(())
    }

    /// The function or closure at this token, which returns the value, is an argument.
    fn called_back(&mut self, function: usize, layers: &[Layer]) -> Option<()> {
        let tokens = self.tokens;
        let open = tokens.parent(function).filter(|&open| tokens.text(open) == "(")?;
        let (start, close) = (tokens.chain_start(open - 1)?, tokens.partner(open));
        match (tokens.before(open), tokens.call(close + 2)) {
            (name, _) if RUN.contains(&name) => self.follow(start..close + 1, layers),
            ("map", Some(("collect", close))) => {
                self.follow(start..close + 1, &[layers, &[Layer::Collection]].concat())
            }
            _ => return None,
        };
        Some(())
    }
}
