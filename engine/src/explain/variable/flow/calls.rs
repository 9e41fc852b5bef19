//! Follows a handle into a function of the same file, and out of one to its callers.

use super::known::RUN;
use super::{Flow, Layer};
use crate::explain::variable::file::Function;

impl<'a> Flow<'a> {
    /// The functions and closures of this file that the call with this bracket may go to.
    pub(super) fn callees(&self, open: usize) -> Vec<&'a Function> {
        let (file, tokens) = (self.file, self.tokens);
        let is_bare = !tokens.is_qualified(open - 1);
        let mut found: Vec<&Function> = file.fns_named(tokens.before(open)).collect();
        found.extend(file.closure_named(open - 1).filter(|_| is_bare));
        found.retain(|function| file.parameters(function).len() == tokens.items(open).len());
        found
    }

    /// The value is an argument of a function in this file, which has other callers too.
    pub(super) fn parameter(
        &mut self,
        to: &Function,
        place: usize,
        layers: &[Layer],
    ) -> Option<()> {
        let start = *self.file.parameters(to).get(place)?;
        self.uncertain(start..self.tokens.next_of(start, &[":"]), to.body.clone(), layers)
    }

    /// The value is the result of a function or a closure.
    pub(super) fn returned(&mut self, function: &Function, layers: &[Layer]) -> Option<()> {
        let (file, tokens, head) = (self.file, self.tokens, function.head);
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
        let owner = self.file.self_type(head).filter(|_| !function.is_closure);
        // A model's own `forward` calls those of its layers.
        let is_of_a_field = |index: usize| {
            !function.is_public && owner.is_some_and(|owner| file.is_on_other_field(index, owner))
        };
        for index in tokens.occurrences(name, seen_in) {
            let is_followed = match (tokens.call(index), tokens.chain_start(index)) {
                _ if tokens.before(index) == "fn" || is_of_a_field(index) => true,
                _ if function.is_closure && tokens.is_qualified(index) => true,
                _ if owner.is_some() && !tokens.is_qualified(index) => true,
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
            _ if start + 1 == open => return self.called_by_parameter(open, function, layers),
            _ => return None,
        };
        Some(())
    }

    /// The function at `argument` is passed to one of this file, which calls it by another name.
    fn called_by_parameter(
        &mut self,
        open: usize,
        argument: usize,
        layers: &[Layer],
    ) -> Option<()> {
        let tokens = self.tokens;
        let [callee] = self.callees(open)[..] else { return None };
        let place = tokens.items(open).iter().position(|item| item.contains(&argument))?;
        let start = self.file.parameters(callee)[place];
        let name = start + usize::from(tokens.text(start) == "mut");
        // A function may pass its parameter on to itself.
        if !self.visited.insert((name..name + 1, layers.to_vec())) {
            return Some(());
        }
        let first = self.homes.len();
        for index in tokens.occurrences(name, callee.body.clone()) {
            match tokens.call(index) {
                _ if tokens.is_qualified(index) => {}
                Some((_, close)) => drop(self.follow(index..close + 1, layers)),
                None if self.called_back(index, layers).is_some() => {}
                None => self.escapes.push(index),
            }
        }
        // Other callers pass other functions.
        self.doubt(first);
        Some(())
    }
}
