//! What parsing a file tells: its imports, and which parts of it grading never builds or runs.

use std::ops::Range;

use proc_macro2::TokenStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, ImplItem, Item, Lit, Meta, Stmt, Token, Type, UseTree};

use super::tokens::text_of;

/// Following aliases takes a pass over the imports for each one.
pub const MAX_IMPORTED_NAMES: usize = 4000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Zone {
    Code,
    Import,
    /// A macro's definition or arguments, which cannot be parsed before it is expanded.
    Macro,
    /// Under `if false`. It is compiled, so it could still bring in a file.
    NeverRun,
    /// Under `#[cfg(test)]` or `#[test]`.
    NeverBuilt,
}

pub struct Import {
    pub path: Vec<String>,
    /// What the file calls it. A glob has no name.
    pub name: Option<String>,
    pub line: usize,
}

pub struct Outline {
    /// One for each byte of the file.
    pub zones: Vec<Zone>,
    pub imports: Vec<Import>,
    /// How many names the imports' paths have in all.
    pub imported_names: usize,
    /// The modules on the way to each type that has an `impl`.
    pub extended: Vec<String>,
    /// False for a file that may have given the name `test` to another attribute.
    trusts_test: bool,
}

impl Outline {
    pub fn of(file: &syn::File, length: usize, trusts_test: bool) -> Outline {
        let mut outline = Outline { trusts_test, ..Outline::all(Zone::Code, length) };
        outline.visit_file(file);
        outline
    }

    pub fn all(zone: Zone, length: usize) -> Outline {
        let (imports, extended) = (Vec::new(), Vec::new());
        Outline {
            zones: vec![zone; length],
            imports,
            imported_names: 0,
            extended,
            trusts_test: false,
        }
    }

    fn mark(&mut self, bytes: Range<usize>, zone: Zone) {
        self.zones[bytes].fill(zone);
    }

    /// Whether these attributes leave `code` out of the build, in which case it is marked so.
    fn skips(&mut self, attributes: &[Attribute], code: &impl Spanned) -> bool {
        let is_for_tests = attributes.iter().any(|attribute| match &attribute.meta {
            Meta::Path(path) => self.trusts_test && path.is_ident("test"),
            Meta::List(list) if list.path.is_ident("cfg") => {
                list.parse_args().is_ok_and(|condition| needs_test(&condition))
            }
            _ => false,
        });
        if is_for_tests {
            self.mark(code.span().byte_range(), Zone::NeverBuilt);
        }
        is_for_tests
    }

    fn import(&mut self, path: &mut Vec<String>, tree: &UseTree) {
        let (last, name, span) = match tree {
            _ if self.imported_names > MAX_IMPORTED_NAMES => return,
            UseTree::Path(step) => {
                path.push(text_of(&step.ident));
                self.import(path, &step.tree);
                return drop(path.pop());
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|it| self.import(path, it));
            }
            UseTree::Name(it) => (Some(&it.ident), None, it.ident.span()),
            UseTree::Rename(it) => (Some(&it.ident), Some(text_of(&it.rename)), it.ident.span()),
            UseTree::Glob(it) => (None, None, it.star_token.span),
        };
        let mut path = path.clone();
        path.extend(last.map(text_of));
        path.retain(|name| name != "self");
        let name = last.and(name.or(path.last().cloned()));
        self.imported_names += path.len();
        self.imports.push(Import { path, name, line: span.start().line });
    }
}

/// `test`, or an `all(…)` that has it.
fn needs_test(condition: &Meta) -> bool {
    match condition {
        Meta::Path(path) => path.is_ident("test"),
        Meta::List(list) if list.path.is_ident("all") => {
            let parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
            parts.is_ok_and(|parts| parts.iter().any(needs_test))
        }
        _ => false,
    }
}

/// The attributes of whichever of these variants a node is. Any other is taken to be built.
macro_rules! attributes {
    ($node:expr, $kind:ident: $($variant:ident)*) => {
        match $node {
            $($kind::$variant(node) => &node.attrs[..],)*
            _ => &[],
        }
    };
}

impl Visit<'_> for Outline {
    fn visit_item(&mut self, item: &Item) {
        let attributes = attributes!(
            item,
            Item: Const Enum ExternCrate Fn Impl Macro Mod Static Struct Trait Type Use
        );
        if self.skips(attributes, item) {
            return;
        }
        let is_import = matches!(item, Item::Use(_) | Item::ExternCrate(_));
        // An `impl` counts everywhere, even if it stands under `if false`.
        self.mark(item.span().byte_range(), if is_import { Zone::Import } else { Zone::Code });
        match item {
            Item::Use(item) => self.import(&mut Vec::new(), &item.tree),
            Item::ExternCrate(item) => {
                let name =
                    Some(text_of(item.rename.as_ref().map_or(&item.ident, |(_, name)| name)));
                let (path, line) = (vec![text_of(&item.ident)], item.ident.span().start().line);
                self.imported_names += 1;
                self.imports.push(Import { path, name, line });
            }
            Item::Impl(item) => {
                if let Type::Path(own) = &*item.self_ty {
                    let modules = own.path.segments.iter().rev().skip(1);
                    self.extended.extend(modules.map(|module| text_of(&module.ident)));
                }
            }
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        if !self.skips(attributes!(item, ImplItem: Const Fn Macro), item) {
            visit::visit_impl_item(self, item);
        }
    }

    fn visit_stmt(&mut self, statement: &Stmt) {
        let attributes = match statement {
            Stmt::Expr(it, _) => attributes!(it, Expr: Block Call ForLoop If Macro MethodCall Try),
            _ => attributes!(statement, Stmt: Local Macro),
        };
        if !self.skips(attributes, statement) {
            visit::visit_stmt(self, statement);
        }
    }

    fn visit_expr_if(&mut self, branch: &syn::ExprIf) {
        if matches!(&*branch.cond, Expr::Lit(it) if matches!(&it.lit, Lit::Bool(it) if !it.value)) {
            self.mark(branch.then_branch.brace_token.span.join().byte_range(), Zone::NeverRun);
        }
        visit::visit_expr_if(self, branch);
    }

    /// Whatever the parser left as tokens.
    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        for token in tokens.clone() {
            self.mark(token.span().byte_range(), Zone::Macro);
        }
    }
}
