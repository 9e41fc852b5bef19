//! Finds a handle's name in the statement that made it.
//!
//! At run time a handle knows only the line and column of the call that returned it. If that call's
//! result goes straight into a variable, a field or a collection, that is the handle's name. What
//! later statements do with it is not followed, and in doubt there is no name.

mod code;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub(super) use code::Code;
use code::{is_in_word, last_word, without_nested};

/// Methods that hand on the handle that they are called on, or one out of a list.
const HAND_ON: [&str; 7] =
    ["unwrap", "expect", "map_err", "context", "requires_grad_", "collect", "remove"];
/// Ops that do the same if they have nothing to change.
const MAY_HAND_ON: [&str; 4] = ["to", "cpu", "to_dtype", "contiguous"];
/// Functions that hand on their argument, or what their closure returns.
const WRAP: [&str; 8] =
    ["Some", "Ok", "map", "no_grad", "enable_grad", "inference_mode", "autocast", "save_on_cpu"];
/// Methods that put their argument into a collection.
const PUT: [&str; 5] = ["push", "push_back", "push_front", "insert", "extend"];

/// What a statement does with the result of one of its calls.
pub(super) struct Statement {
    /// The function or method that is called.
    pub callee: String,
    /// Whether a further call uses the result up, as `mean` does in `model.forward(x)?.mean()`.
    pub is_chained: bool,
    pub binding: Option<Binding>,
}

/// A name, as it stands on its line.
pub(super) struct Binding {
    pub name: String,
    pub line: u32,
    pub is_collection: bool,
}

impl Code {
    /// `None` if no call starts there. Lines and columns count from 1.
    pub fn statement(&self, line: u32, column: u32) -> Option<Statement> {
        let code = &self.0;
        let above: usize = code.split_inclusive('\n').take(line as usize - 1).map(str::len).sum();
        let start = above + code[above..].char_indices().nth(column as usize - 1)?.0;
        let open = start + code[start..].find(|c| !is_in_word(c) && c != ':')?;
        if code[..start].ends_with(is_in_word) || !code[open..].starts_with('(') {
            return None;
        }
        let call = start..self.next(open + 1, "")? + 1;
        let after = &code[call.end..self.next(call.end, ",;")?];
        let uses_up =
            |name: &String| !HAND_ON.contains(&&**name) && !MAY_HAND_ON.contains(&&**name);
        Some(Statement {
            callee: last_word(&code[start..open]).into(),
            is_chained: methods(after).is_some_and(|methods| methods.iter().any(uses_up)),
            binding: self.binding(call),
        })
    }

    /// Goes outwards from a value, a pair of brackets at a time, until something takes it.
    fn binding(&self, mut value: Range<usize>) -> Option<Binding> {
        let code = &self.0;
        // The value's place in each tuple or array around it, and whether it was collected.
        let (mut places, mut is_collected) = (Vec::new(), false);
        loop {
            // A comma ends a field or an argument, but not the type in a `let`.
            let is_let = |at: &usize| code[at + 1..].trim_start().starts_with("let ");
            let start = self.previous(value.start, ";}").filter(is_let);
            let start = start.or_else(|| self.previous(value.start, ",;}"))? + 1;
            let methods = methods(&code[value.end..self.next(value.end, ",;")?])?;
            is_collected |= methods.iter().any(|name| name == "collect");
            if !methods.iter().all(|name| HAND_ON.contains(&name.as_str())) {
                return None;
            }
            let before = without_nested(&code[start..value.start]);
            let open = self.previous(start, "")?;
            let is_in_block = code[open..].starts_with('{');
            // `let name = value`, `name = value`, or `name: value` in a struct.
            let sign = before.find('=').or(before.find(": ")).filter(|_| is_in_block);
            // Not a comparison, an arm of a `match`, or a closure that is kept for later.
            if let Some(sign) = sign.filter(|&sign| !before[sign + 1..].contains(['=', '>', '|'])) {
                return self.target(start..start + sign, places, is_collected);
            }
            // Any other assignment takes the value, so that nothing further out gets it.
            if before.contains('=') {
                return None;
            }
            let outside = code[..open].trim_end_matches("vec!");
            let function = last_word(outside);
            let is_tuple = !is_in_block && outside.ends_with([' ', '\n', '(', '[']);
            if PUT.contains(&function) {
                let list = code[..open - function.len()].strip_suffix('.')?.trim_end();
                let end = list.trim_end_matches(".borrow_mut()").len();
                return self.name(self.previous(end, ",;}")? + 1..end, true);
            } else if is_tuple {
                places.push(without_nested(&code[open + 1..start]).matches(',').count());
            } else if !WRAP.contains(&function) {
                return None;
            }
            value = open..self.next(open + 1, "")? + 1;
        }
    }

    /// The name on the left of an `=`. In a pattern such as `(a, b)`, the one at the value's place.
    fn target(
        &self,
        left: Range<usize>,
        mut places: Vec<usize>,
        is_collected: bool,
    ) -> Option<Binding> {
        let text = self.0[left.clone()].trim_start().trim_start_matches("let ");
        let text = text.trim_start_matches("mut ").trim_start_matches('*');
        let start = left.end - text.len();
        if text.starts_with(['(', '[']) && !text.contains("..") {
            let skip = |element, _| Some(self.next(element, ",")? + 1).filter(|&at| at < left.end);
            let first = (0..places.pop()?).try_fold(start + 1, skip)?;
            return self.target(first..self.next(first, ",")?, places, is_collected);
        }
        let without_type = text.split(':').next()?;
        self.name(start..start + without_type.len(), is_collected || !places.is_empty())
    }

    /// Only a variable or a field is a name: `loss`, `self.total`, or `slots` in `slots[i]`.
    fn name(&self, place: Range<usize>, is_collection: bool) -> Option<Binding> {
        let text = self.0[place.clone()].trim_start();
        let name = text.split('[').next()?.trim_end();
        let is_name = name.split('.').all(|word| !word.is_empty() && last_word(word) == word);
        (is_name && name != "_").then(|| Binding {
            name: name.into(),
            line: self.0[..place.end - text.len()].matches('\n').count() as u32 + 1,
            is_collection: is_collection || text.contains('['),
        })
    }
}

/// The methods that are called on a value. `None` if anything but those and `?` follows it.
fn methods(after: &str) -> Option<Vec<String>> {
    let after = without_nested(after).replace(['?', ' ', '\n'], "");
    let mut calls = after.split('.');
    let name = |call: &str| call.chars().take_while(|&c| is_in_word(c)).collect();
    (calls.next() == Some("")).then(|| calls.map(name).collect())
}
