//! Small changes to a reference answer. One that still passes is sound, or shows a gap in the check.
//!
//! `cargo-mutants` drops no statement and changes no constant, and builds a whole crate for each.

use std::ops::Range;

use anyhow::Result;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, BinOp, Block, ExprCall, ExprMethodCall, ExprRange, Lit, Stmt};

const OPERATORS: [(&str, &str); 14] = [
    ("<", "<="),
    ("<=", "<"),
    (">", ">="),
    (">=", ">"),
    ("==", "!="),
    ("!=", "=="),
    ("&&", "||"),
    ("||", "&&"),
    ("+", "-"),
    ("-", "+"),
    ("*", "+"),
    ("/", "*"),
    ("+=", "="),
    ("%", "/"),
];
/// Methods, each with one that is easily written in its place.
const METHODS: [(&str, &str); 8] = [
    ("add", "sub"),
    ("sub", "add"),
    ("mul", "div"),
    ("div", "mul"),
    ("min", "max"),
    ("max", "min"),
    ("sum", "mean"),
    ("mean", "sum"),
];

pub struct Mutant {
    pub text: String,
    /// Such as ``line 3: `<` becomes `<=` ``.
    pub change: String,
}

struct Finder<'a> {
    text: &'a str,
    found: Vec<Mutant>,
}

/// Many will not compile.
pub fn of(text: &str) -> Result<Vec<Mutant>> {
    let mut finder = Finder { text, found: Vec::new() };
    finder.visit_file(&syn::parse_file(text)?);
    Ok(finder.found)
}

fn bytes(part: &impl Spanned) -> Range<usize> {
    part.span().byte_range()
}

impl Finder<'_> {
    fn replace(&mut self, place: Range<usize>, new: &str) {
        let (before, after) = (&self.text[..place.start], &self.text[place.end..]);
        let old = Vec::from_iter(self.text[place].split_whitespace()).join(" ");
        let what = if new.is_empty() { "is dropped".into() } else { format!("becomes `{new}`") };
        let change = format!("line {}: `{old}` {what}", before.matches('\n').count() + 1);
        self.found.push(Mutant { text: format!("{before}{new}{after}"), change });
    }

    fn swap(&mut self, place: Range<usize>, pairs: &[(&str, &str)]) {
        if let Some((_, new)) = pairs.iter().find(|(old, _)| *old == &self.text[place.clone()]) {
            self.replace(place, new);
        }
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_attribute(&mut self, _: &Attribute) {}

    fn visit_block(&mut self, block: &Block) {
        for statement in &block.stmts {
            if !matches!(statement, Stmt::Item(_)) {
                self.replace(bytes(statement), "");
            }
        }
        visit::visit_block(self, block);
    }

    fn visit_bin_op(&mut self, operator: &BinOp) {
        self.swap(bytes(operator), &OPERATORS);
    }

    fn visit_expr_range(&mut self, range: &ExprRange) {
        self.swap(bytes(&range.limits), &[("..", "..="), ("..=", "..")]);
        visit::visit_expr_range(self, range);
    }

    fn visit_lit(&mut self, literal: &Lit) {
        let others = match literal {
            Lit::Bool(it) => vec![(!it.value).to_string()],
            Lit::Int(it) => {
                let near = |it: u64| [it.checked_sub(1), it.checked_add(1)];
                it.base10_parse()
                    .into_iter()
                    .flat_map(near)
                    .flatten()
                    .map(|it| it.to_string())
                    .collect()
            }
            Lit::Float(it) => {
                let other = |it: f64| format!("{:?}", if it == 0.0 { 1.0 } else { 2.0 * it });
                it.base10_parse().into_iter().map(other).collect()
            }
            _ => Vec::new(),
        };
        others.iter().for_each(|other| self.replace(bytes(literal), other));
    }

    /// As in `x.detach()`, or with its `?`.
    fn visit_expr_method_call(&mut self, call: &ExprMethodCall) {
        let end = bytes(call).end;
        // Without a `clone`, what compiles is the same program.
        if call.method != "clone" {
            self.replace(
                bytes(&call.dot_token).start..end + usize::from(self.text[end..].starts_with('?')),
                "",
            );
        }
        self.swap(bytes(&call.method), &METHODS);
        visit::visit_expr_method_call(self, call);
    }

    /// As in `no_grad(|| …)`, where the closure is then just called.
    fn visit_expr_call(&mut self, call: &ExprCall) {
        if let Some(last @ syn::Expr::Closure(_)) = call.args.last() {
            self.replace(bytes(call).start..bytes(last).start, "std::iter::once_with(");
            let (mutant, end) = (self.found.last_mut().expect("one was added"), bytes(call).end);
            mutant.text.insert_str(mutant.text.len() - (self.text.len() - end), ".next().unwrap()");
            mutant.change =
                mutant.change.replace("becomes `std::iter::once_with(`", "only calls its closure");
        }
        visit::visit_expr_call(self, call);
    }
}

#[test]
fn statements_calls_comparisons_and_constants_are_changed() {
    let text = "/// é 7\nfn f() { g(); no_grad(|| x.detach().exp()? < 0) }";
    let bodies = Vec::from_iter(
        of(text).unwrap().into_iter().map(|it| it.text.replace("/// é 7\nfn f() ", "")),
    );
    assert_eq!(
        bodies,
        [
            "{  no_grad(|| x.detach().exp()? < 0) }",
            "{ g();  }",
            "{ g(); std::iter::once_with(|| x.detach().exp()? < 0).next().unwrap() }",
            "{ g(); no_grad(|| x.detach() < 0) }",
            "{ g(); no_grad(|| x.exp()? < 0) }",
            "{ g(); no_grad(|| x.detach().exp()? <= 0) }",
            "{ g(); no_grad(|| x.detach().exp()? < 1) }",
        ]
    );
}
