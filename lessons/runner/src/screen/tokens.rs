//! Every name in a file, with the tokens around it. Comments and strings have no names.

use proc_macro2::{Delimiter, Ident, Spacing, TokenStream, TokenTree};

use super::syntax::Zone;

pub struct Name {
    pub text: String,
    pub line: usize,
    pub zone: Zone,
    /// The `a` of `a::name`.
    pub parent: Option<String>,
    /// As in `name::b`.
    pub is_module: bool,
    /// As in `name!`.
    pub is_macro: bool,
    /// As in `a.name`.
    pub is_member: bool,
    /// As in `a::name` or `<A>::name`.
    pub is_qualified: bool,
    /// As in `mod a;`.
    pub declares_file: bool,
    pub in_attribute: bool,
    /// A macro's repetition can put something else after it than what follows it in the file.
    pub has_open_end: bool,
}

#[derive(Default)]
pub struct Names {
    pub all: Vec<Name>,
    /// Whether a macro of the file can join any tokens that it is given to any others.
    pub has_splicing_macro: bool,
}

/// What surrounds a token.
#[derive(Clone, Copy, Default)]
struct Place {
    in_attribute: bool,
    in_repetition: bool,
}

/// A macro cannot look into one of these, or make it part of a path.
const OPAQUE_FRAGMENTS: &str =
    "block expr expr_2021 item lifetime literal pat pat_param stmt ty vis";

impl Names {
    pub fn of(tokens: &TokenStream, zones: &[Zone]) -> Names {
        let mut names = Names::default();
        names.read(&listed(tokens.clone()), zones, Place::default());
        names
    }

    fn read(&mut self, tokens: &[TokenTree], zones: &[Zone], place: Place) {
        for (at, token) in tokens.iter().enumerate() {
            let (before, after) = (&tokens[..at], &tokens[at + 1..]);
            let zone = zones[token.span().byte_range().start];
            match token {
                _ if zone == Zone::NeverBuilt => {}
                TokenTree::Group(_) if zone != Zone::Macro && is_visibility(before, token) => {}
                TokenTree::Group(group) => {
                    let sign = before.iter().rfind(|token| !is_sign(Some(token), '!'));
                    let in_attribute = place.in_attribute || is_sign(sign, '#');
                    let inside = Place { in_attribute, in_repetition: is_sign(before.last(), '$') };
                    self.read(&listed(group.stream()), zones, inside);
                }
                // A lifetime is no name.
                TokenTree::Ident(_) if is_sign(before.last(), '\'') => {}
                TokenTree::Ident(ident) => {
                    if let ("macro_rules", [_, _, TokenTree::Group(rules), ..]) =
                        (&*text_of(ident), after)
                    {
                        self.has_splicing_macro |= can_splice(&listed(rules.stream()));
                    }
                    self.all.push(Name::new(ident, zone, before, after, place));
                }
                _ => {}
            }
        }
    }
}

impl Name {
    fn new(
        ident: &Ident,
        zone: Zone,
        before: &[TokenTree],
        after: &[TokenTree],
        at: Place,
    ) -> Name {
        let is_qualified = has_separator(&before[before.len().saturating_sub(2)..]);
        let parent = match before {
            [.., TokenTree::Ident(parent), _, _] if is_qualified => Some(text_of(parent)),
            _ => None,
        };
        let rest = if has_separator(after) { &after[2..] } else { after };
        let separates_repetition =
            matches!(before, [.., sign, TokenTree::Group(_)] if is_sign(Some(sign), '$'));
        let previous = |nth: usize| before.iter().rev().nth(nth);
        Name {
            text: text_of(ident),
            line: ident.span().start().line,
            zone,
            parent,
            is_module: has_separator(after) && !is_sign(rest.first(), '<'),
            is_macro: is_sign(after.first(), '!') && !is_sign(after.get(1), '='),
            is_member: is_sign(previous(0), '.') && !is_sign(previous(1), '.'),
            is_qualified,
            declares_file: ident == "mod" && is_sign(after.get(1), ';'),
            in_attribute: at.in_attribute,
            has_open_end: is_sign(rest.first(), '$')
                || rest.is_empty() && at.in_repetition
                || separates_repetition,
        }
    }
}

/// The rules are `(matcher) => {body};`. One that passes a list of tokens on whole, as a wrapper of
/// `println!` does, joins nothing.
fn can_splice(rules: &[TokenTree]) -> bool {
    let groups: Vec<Vec<TokenTree>> = rules.iter().filter_map(inside).collect();
    groups.chunks(2).any(|rule| {
        let mut fragments = Vec::new();
        open_fragments(&rule[0], &mut fragments);
        let body = rule.get(1).map_or(&[][..], Vec::as_slice);
        fragments.iter().any(|(_, kind)| kind != "tt")
            || !fragments.is_empty() && !only_passes_on(body, &fragments, false)
    })
}

/// The name and the kind of each fragment that is not opaque.
fn open_fragments(matcher: &[TokenTree], found: &mut Vec<(String, String)>) {
    for part in matcher.windows(4) {
        if let [sign, TokenTree::Ident(name), _, TokenTree::Ident(kind)] = part
            && is_sign(Some(sign), '$')
            && !OPAQUE_FRAGMENTS.split(' ').any(|opaque| kind == opaque)
        {
            found.push((text_of(name), text_of(kind)));
        }
    }
    matcher.iter().filter_map(inside).for_each(|tokens| open_fragments(&tokens, found));
}

/// Whether the fragments appear only as `$($name)*`, last in a list and after a comma if not first.
fn only_passes_on(body: &[TokenTree], fragments: &[(String, String)], is_repeated: bool) -> bool {
    let is_use = |pair: &[TokenTree]| match pair {
        [sign, TokenTree::Ident(name)] if is_sign(Some(sign), '$') => {
            fragments.iter().any(|(fragment, _)| *fragment == text_of(name))
        }
        _ => false,
    };
    let body = match body {
        [rest @ .., sign, list, count]
            if !is_repeated
                && (rest.is_empty() || is_sign(rest.last(), ','))
                && is_sign(Some(sign), '$')
                && inside(list).is_some_and(|list| is_use(&list))
                && (is_sign(Some(count), '*') || is_sign(Some(count), '+')) =>
        {
            rest
        }
        _ => body,
    };
    let is_sound = |(at, token): (usize, &TokenTree)| {
        let is_repeated = is_sign(body[..at].last(), '$');
        inside(token).is_none_or(|tokens| only_passes_on(&tokens, fragments, is_repeated))
    };
    !body.windows(2).any(is_use) && body.iter().enumerate().all(is_sound)
}

/// How deep the brackets go, and the most tokens that a parser could have open at once: those since
/// the last `;`, in a group and in all around it. Neither takes recursion to find.
pub fn nesting(tokens: &TokenStream) -> (usize, usize) {
    let (mut deepest, mut longest) = (0, 0);
    let mut unread = vec![(tokens.clone(), 0, 0)];
    while let Some((tokens, depth, outer)) = unread.pop() {
        let mut open = outer;
        for token in tokens {
            open = if is_sign(Some(&token), ';') { outer } else { open + 1 };
            (deepest, longest) = (deepest.max(depth), longest.max(open));
            if let TokenTree::Group(group) = token {
                unread.push((group.stream(), depth + 1, open));
            }
        }
    }
    (deepest, longest)
}

/// `r#fs` is `fs`.
pub fn text_of(ident: &Ident) -> String {
    ident.to_string().trim_start_matches("r#").into()
}

fn listed(tokens: TokenStream) -> Vec<TokenTree> {
    tokens.into_iter().collect()
}

fn inside(token: &TokenTree) -> Option<Vec<TokenTree>> {
    if let TokenTree::Group(group) = token { Some(listed(group.stream())) } else { None }
}

fn is_sign(token: Option<&TokenTree>, sign: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == sign)
}

/// Whether the tokens start with `::`.
fn has_separator(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [TokenTree::Punct(first), second, ..]
        if first.as_char() == ':' && first.spacing() == Spacing::Joint && is_sign(Some(second), ':'))
}

/// `pub(crate)` and `pub(super)` reach nothing.
fn is_visibility(before: &[TokenTree], token: &TokenTree) -> bool {
    matches!(before.last(), Some(TokenTree::Ident(name)) if name == "pub")
        && matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis)
        && matches!(inside(token).as_deref(), Some([TokenTree::Ident(_)]))
}
