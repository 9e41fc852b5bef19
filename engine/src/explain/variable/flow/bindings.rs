//! Follows a handle into a variable or a field, and on through each use of that.

use std::ops::Range;

use super::{Flow, Home, Layer};

impl Flow<'_> {
    /// The value is the right side of `=`.
    pub(super) fn assigned(&mut self, value: Range<usize>, layers: &[Layer]) -> Option<()> {
        let (tokens, sign) = (self.tokens, value.start - 1);
        let start = tokens.after_last_of(sign, &[";", "}", "=>"]);
        if tokens.text(start) != "let" {
            return self.stored(start..sign, sign, layers);
        }
        let scope = tokens.next_of(sign, &[";"])..tokens.next_of(sign, &[]);
        self.pattern(start + 1..tokens.next_of(start, &[":", "="]), scope, layers)
    }

    /// The value is what a `for`, a `match` or an `if let` takes apart.
    pub(super) fn matched(&mut self, value: Range<usize>, layers: &[Layer]) -> Option<()> {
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

    pub(super) fn pattern(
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
        } else if tokens.text(start) == "[" {
            let inner = layers.strip_suffix(&[Layer::Collection])?;
            let mut parts = tokens.items(start).into_iter();
            return parts.try_for_each(|part| self.uncertain(part, scope.clone(), inner));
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

    /// A pattern that may get this handle, or another one.
    pub(super) fn uncertain(
        &mut self,
        pattern: Range<usize>,
        scope: Range<usize>,
        layers: &[Layer],
    ) -> Option<()> {
        let first = self.homes.len();
        self.pattern(pattern, scope, layers)?;
        self.doubt(first);
        Some(())
    }

    /// The homes from this one on may hold some other handle instead.
    pub(super) fn doubt(&mut self, first: usize) {
        self.homes[first..].iter_mut().for_each(|home| home.certain = 0..0);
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
    pub(super) fn stored(
        &mut self,
        mut place: Range<usize>,
        at: usize,
        layers: &[Layer],
    ) -> Option<()> {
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
        } else if let Some(all) = self.file.iterated(place.start).filter(|_| is_through_pointer) {
            layers.push(Layer::Collection);
            return self.stored(all, at, &layers);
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
        for index in tokens.occurrences(name, scope.clone()) {
            let is_other = tokens.is_qualified(index)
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
                    && tokens.occurrences(name, end..scope.end).next().is_some();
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
    pub(super) fn field(&mut self, name: String, at: usize, layers: &[Layer]) {
        let (tokens, home) = (self.tokens, self.add_home(name.clone(), at, layers));
        let outer = self.from.replace(home);
        for index in tokens.occurrences(at, tokens.all()) {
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
}
