//! A file's functions and closures, and which of them call which.

use std::ops::Range;

use super::tokens::Tokens;

pub(in crate::explain) struct File {
    pub(super) tokens: Tokens,
    /// In the order in which they start.
    pub(super) functions: Vec<Function>,
}

pub(super) struct Function {
    /// Its first token: the name after `fn`, or the start of a closure.
    pub head: usize,
    pub body: Range<usize>,
    pub is_closure: bool,
    /// Whether another file may call it.
    pub is_public: bool,
}

impl File {
    pub fn new(text: &str) -> File {
        let tokens = Tokens::new(text);
        let found = |index| named_function(&tokens, index).or_else(|| closure(&tokens, index));
        File { functions: tokens.all().filter_map(found).collect(), tokens }
    }

    /// The innermost function or closure around a token.
    pub(super) fn around(&self, index: usize) -> Option<&Function> {
        self.functions.iter().rfind(|function| function.body.contains(&index))
    }

    /// The innermost `fn` around a token.
    pub(super) fn fn_around(&self, index: usize) -> Option<&Function> {
        self.functions
            .iter()
            .rfind(|one| !one.is_closure && (one.head..one.body.end).contains(&index))
    }

    /// The last word of the `impl` line above a token, which is what `self` is there.
    pub(super) fn self_type(&self, index: usize) -> Option<&str> {
        let block = self.tokens.parent(self.fn_around(index)?.head)?;
        let mut line = self.tokens.after_last_of(block, &[";", "}"])..block;
        line.any(|word| self.tokens.text(word) == "impl").then(|| self.tokens.before(block))
    }

    /// Whether the method at this token is called on a field of `self`, and no field is an `owner`.
    pub(super) fn is_on_other_field(&self, method: usize, owner: &str) -> bool {
        let tokens = &self.tokens;
        let is_declared = |&name: &usize| {
            tokens.before(name) == "struct" && Some(tokens.text(name)) == self.self_type(method)
        };
        tokens.text(method.wrapping_sub(4)) == "self"
            && tokens.all().find(is_declared).is_some_and(|name| {
                let end = tokens.partner(tokens.next_of(name, &["{", ";"]));
                (name + 1..end).all(|word| ![owner, "Self"].contains(&tokens.text(word)))
            })
    }

    /// The closure that the variable at this token was declared with.
    pub(super) fn closure_named(&self, variable: usize) -> Option<&Function> {
        let (name, _) = self.declaration(variable)?;
        self.functions.iter().find(|one| one.is_closure && one.head == name + 2)
    }

    /// Where each parameter that has a type starts. `self` has none.
    pub(super) fn parameters(&self, function: &Function) -> Vec<usize> {
        let tokens = &self.tokens;
        if function.is_closure {
            let is_first = |&index: &usize| matches!(tokens.before(index), "|" | ",");
            let starts = (function.head + 1..function.body.start).filter(is_first);
            return starts.filter(|&start| tokens.text(start + 1) == ":").collect();
        }
        let mut items = tokens.items(tokens.next_of(function.head, &["("]));
        // The comma in a type such as `Map<K, V>` starts no parameter.
        items.retain(|item| tokens.next_of(item.start, &[":", ","]) < item.end);
        items.into_iter().map(|item| item.start).collect()
    }

    pub(super) fn name(&self, function: &Function) -> &str {
        self.tokens.text(function.head)
    }

    pub(super) fn fns_named(&self, name: &str) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(move |one| !one.is_closure && self.name(one) == name)
    }

    /// Whether these tokens call the function, or pass it on.
    pub(super) fn mentions(&self, range: Range<usize>, function: &Function) -> bool {
        self.tokens.occurrences(function.head, range).next().is_some()
    }

    /// The `fn` around a token, and all those in this file that lead to it.
    pub(super) fn callers(&self, index: usize) -> Vec<&Function> {
        let mut found: Vec<&Function> = self.fn_around(index).into_iter().collect();
        let mut next = 0;
        while let Some(&callee) = found.get(next) {
            for function in self.functions.iter().filter(|function| !function.is_closure) {
                let is_new = found.iter().all(|known| known.head != function.head);
                if is_new && self.mentions(function.body.clone(), callee) {
                    found.push(function);
                }
            }
            next += 1;
        }
        found
    }

    /// Whether one loop has both tokens in its body.
    pub(super) fn share_a_loop(&self, first: usize, second: usize) -> bool {
        let tokens = &self.tokens;
        let mut blocks = std::iter::successors(tokens.parent(first), |&open| tokens.parent(open));
        blocks.any(|open| {
            let mut head = tokens.after_last_of(open, &[";", "}"])..open;
            (open..tokens.partner(open)).contains(&second)
                && self.around(open).is_some()
                && head.any(|index| matches!(tokens.text(index), "for" | "while" | "loop"))
        })
    }
}

fn named_function(tokens: &Tokens, head: usize) -> Option<Function> {
    if tokens.before(head) != "fn" || !tokens.is_name(head) {
        return None;
    }
    let open = tokens.next_of(head, &["{", ";"]);
    let has = |end: usize, word: &str| {
        (tokens.after_last_of(end, &[";", "}"])..end).any(|index| tokens.text(index) == word)
    };
    // A trait's methods are public without saying so.
    let is_public = has(head, "pub") || tokens.parent(head).is_some_and(|block| has(block, "for"));
    let body = open..tokens.partner(open) + 1;
    (tokens.text(open) == "{").then_some(Function { head, body, is_closure: false, is_public })
}

fn closure(tokens: &Tokens, bar: usize) -> Option<Function> {
    if !matches!(tokens.before(bar), "(" | "," | "=" | "&" | "{" | ";" | "mut" | "move" | "return")
    {
        return None;
    }
    let start = match tokens.text(bar) {
        "||" => bar + 1,
        "|" => tokens.next_of(bar + 1, &["|"]) + 1,
        _ => return None,
    };
    let start = if tokens.text(start) == "->" { tokens.next_of(start, &["{"]) } else { start };
    let body = start..tokens.next_of(start, &[",", ";"]);
    let head = bar - usize::from(tokens.before(bar) == "move");
    Some(Function { head, body, is_closure: true, is_public: false })
}
