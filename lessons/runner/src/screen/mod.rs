//! Reads an exercise file before it is built, for ways out of the exercise. Grading, `check` and
//! `verify` all ask here, so they refuse the same files.
//!
//! A `macro_rules!` cannot make up a name, only move the file's own tokens about. So whatever a
//! file reaches, it has to spell somewhere. `syntax` parses the file, `tokens` lists its names, and
//! `rules` follows its imports to tell what each name means.

mod rules;
mod syntax;
#[cfg(test)]
mod tests;
mod tokens;

use std::thread;

use proc_macro2::{LexError, TokenStream};

use self::rules::Rules;
use self::syntax::{Import, MAX_IMPORTED_NAMES, Outline, Zone};
use self::tokens::Names;
use crate::course::Lesson;

const MAX_DEPTH: usize = 200;
/// The parser recurses, so it gets a large stack, and no statement that is longer than this.
const MAX_OPEN_TOKENS: usize = 4000;
const STACK_BYTES: usize = 256 << 20;

/// How a reason starts if the compiler could give a better one.
pub const DOES_NOT_COMPILE: &str = "does not compile";

/// With these a file can name the rest of its program.
const WAYS_UP: [&str; 3] = ["crate", "super", "extern"];
/// With these it can change the rest.
const NOT_SELF_CONTAINED: [&str; 4] = ["static", "macro_use", "macro_export", "global_allocator"];

/// How a file that is not refused may be built.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Company {
    /// In one program with other exercises' files.
    Shared,
    Alone,
}

/// A file that is not refused.
struct Source {
    names: Names,
    imports: Vec<Import>,
    /// The modules whose types it writes an `impl` for.
    extended: Vec<String>,
}

/// An error is a sentence without its subject, the file.
pub fn screen(text: &str) -> Result<Company, String> {
    let source = Source::read(text)?;
    let is_alone = source.has(&WAYS_UP) || source.has(&NOT_SELF_CONTAINED);
    Ok(if is_alone || source.names.has_splicing_macro { Company::Alone } else { Company::Shared })
}

/// The name and the text of each other exercise that this one uses, as through `super::`. They must
/// be built beside it. An error is as for [`screen`], which this includes.
pub fn siblings(
    exercise: &str,
    lesson: &Lesson,
    text_of: impl Fn(&str) -> Option<String>,
) -> Result<Vec<(String, String)>, String> {
    let exercises: Vec<&str> = lesson.manifest.exercises.iter().map(|it| &*it.name).collect();
    siblings_among(exercise, &exercises, text_of)
}

fn siblings_among(
    exercise: &str,
    exercises: &[&str],
    text_of: impl Fn(&str) -> Option<String>,
) -> Result<Vec<(String, String)>, String> {
    let mut whole = Source::read(&text_of(exercise).unwrap_or_default())?;
    let mut unused: Vec<&str> = exercises.iter().copied().filter(|it| *it != exercise).collect();
    if let Some(other) = unused.iter().find(|other| whole.uses(other, &[Some("checks")])) {
        return Err(format!("is refused: it uses the check of {other}, which is graded apart"));
    }
    let mut found = Vec::new();
    let parents = [None, Some("super"), Some("exercises")];
    while let Some(at) = unused.iter().position(|other| whole.uses(other, &parents)) {
        let other = unused.remove(at);
        if whole.extended.iter().any(|module| module == other) {
            return Err(format!("is refused: it has an `impl` for a type of the exercise {other}"));
        }
        let Some(text) = text_of(other) else { continue };
        let source = Source::read(&text).map_err(|why| format!("uses {other}.rs, which {why}"))?;
        whole.names.all.extend(source.names.all);
        whole.names.has_splicing_macro |= source.names.has_splicing_macro;
        whole.imports.extend(source.imports);
        found.push((other.to_string(), text));
        // One file could import what the other uses.
        if let Some(reason) = whole.rules().refusal() {
            return Err(format!("is refused: together with {other}.rs, {reason}"));
        }
    }
    Ok(found)
}

impl Source {
    fn read(text: &str) -> Result<Source, String> {
        // The compiler skips a script's header, so a comment opened in it would hide code from us alone.
        let has_shebang = text.starts_with("#!") && !text.starts_with("#![");
        if has_shebang || text.trim_start().starts_with("---") {
            return Err("is refused: it starts with a script's header".into());
        }
        // The thread also takes with it the copy of the text that the tokens' places refer to.
        thread::scope(|scope| {
            let builder = thread::Builder::new().stack_size(STACK_BYTES);
            let parser = builder.spawn_scoped(scope, || Source::parse(text));
            parser.expect("the system has no room for a thread").join().expect("screening panicked")
        })
    }

    fn parse(text: &str) -> Result<Source, String> {
        let tokens: TokenStream = text.parse().map_err(|error: LexError| {
            let line = error.span().start().line;
            format!(
                "{DOES_NOT_COMPILE}: line {line} has an unmatched bracket or quote, or a stray sign"
            )
        })?;
        let (depth, open_tokens) = tokens::nesting(&tokens);
        if depth > MAX_DEPTH {
            return Err(format!("is refused: its brackets are more than {MAX_DEPTH} deep"));
        }
        let file = (open_tokens <= MAX_OPEN_TOKENS).then(|| syn::parse2(tokens.clone()));
        let with = |outline: Outline| {
            if outline.imported_names > MAX_IMPORTED_NAMES {
                return Err(format!(
                    "is refused: its imports have over {MAX_IMPORTED_NAMES} names"
                ));
            }
            let Outline { zones, imports, extended, .. } = outline;
            Ok(Source { names: Names::of(&tokens, &zones), imports, extended })
        };
        let mut source;
        if let Some(Ok(file)) = &file {
            source = with(Outline::of(file, text.len(), true))?;
            if source.rules().redefines_test() {
                source = with(Outline::of(file, text.len(), false))?;
            }
        } else {
            // The compiler may yet accept it, so it is held to the rules for what cannot be parsed.
            source = with(Outline::all(Zone::Macro, text.len()))?;
            source.names.has_splicing_macro = true;
        }
        match (source.rules().refusal(), file) {
            (None, _) => Ok(source),
            (Some(_), Some(Err(error))) => {
                Err(format!("{DOES_NOT_COMPILE}: on line {}, {error}", error.span().start().line))
            }
            (Some(reason), _) => Err(format!("is refused: {reason}")),
        }
    }

    fn rules(&self) -> Rules<'_> {
        Rules::new(&self.names, &self.imports)
    }

    fn has(&self, words: &[&str]) -> bool {
        self.names.all.iter().any(|name| words.contains(&&*name.text))
    }

    /// Whether it names a module outside itself, after one of these parents.
    fn uses(&self, module: &str, parents: &[Option<&str>]) -> bool {
        let in_code = self.names.all.iter().filter(|it| it.is_module && it.zone != Zone::Import);
        let in_code = in_code.map(|name| (name.parent.as_ref(), &name.text));
        let in_imports = self.imports.iter().flat_map(|Import { path, .. }| {
            path.iter().enumerate().map(|(at, name)| (path[..at].last(), name))
        });
        let is_it = |(parent, name): (Option<&String>, &String)| {
            name == module && parents.contains(&parent.map(String::as_str))
        };
        self.has(&WAYS_UP) && in_code.chain(in_imports).any(is_it)
    }
}
