//! Which uses of a name are refused.
//!
//! Scopes are ignored: an import anywhere in the file is taken to hold everywhere in it. That can
//! refuse too much, but never too little.

use std::collections::{BTreeMap, HashSet};

use super::syntax::{Import, Zone};
use super::tokens::{Name, Names};

const OTHER_FILES: &str = "brings in another file";
const OUTSIDE: &str = "reaches outside the program";
const MEMORY: &str = "could change the check's own memory";

/// Of the standard library. `std::env` is not among them, as grading empties the environment.
const MODULES: [&str; 3] = ["fs", "os", "process"];

/// These work while the file is compiled, in the instructor's own environment.
const MACROS: [(&str, &str); 7] = [
    ("include", OTHER_FILES),
    ("include_str", OTHER_FILES),
    ("include_bytes", OTHER_FILES),
    ("env", OUTSIDE),
    ("option_env", OUTSIDE),
    ("global_asm", MEMORY),
    ("naked_asm", MEMORY),
];

/// What is in `std::net`, since `net` is what people call a model, and the rest of `std::env`.
const ITEMS: [&str; 6] = [
    "TcpListener",
    "TcpStream",
    "ToSocketAddrs",
    "to_socket_addrs",
    "UdpSocket",
    "set_current_dir",
];

/// With these a path looks at the disk. `std::path` and `std::env` are where a file can get one.
const METHODS_OF_PATHS: &str = "canonicalize exists is_dir is_file is_symlink metadata read_dir \
    read_link symlink_metadata try_exists";

/// Among a macro's tokens, these make names that no parser has seen.
const DECLARATIONS: [&str; 3] = ["extern", "macro_rules", "use"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Module,
    Macro,
    Item,
}

/// The refused name that is meant, and why it is refused.
type Cause<'a> = (&'a str, &'static str);

pub struct Rules<'a> {
    names: &'a [Name],
    imports: &'a [Import],
    /// Whether the tokens of macros may end up in any order.
    splices: bool,
    /// `std` and its aliases.
    roots: HashSet<&'a str>,
    /// Whether a glob or a macro may have made the modules of `std` known under any parent.
    std_is_open: bool,
    /// Names that are refused in a role, with the aliases of each.
    refused: BTreeMap<(&'a str, Role), Cause<'a>>,
    has_module_in_macro: bool,
}

impl<'a> Rules<'a> {
    pub fn new(names: &'a Names, imports: &'a [Import]) -> Rules<'a> {
        let in_macros = |words: &[&str]| {
            names.all.iter().any(|name| name.zone == Zone::Macro && words.contains(&&*name.text))
        };
        let macros = MACROS.map(|(name, why)| ((name, Role::Macro), (name, why)));
        let items = ITEMS.map(|name| ((name, Role::Item), (name, OUTSIDE)));
        let mut rules = Rules {
            names: &names.all,
            imports,
            splices: names.has_splicing_macro || in_macros(&DECLARATIONS),
            roots: HashSet::from(["std"]),
            std_is_open: false,
            refused: macros.into_iter().chain(items).collect(),
            has_module_in_macro: in_macros(&["mod"]),
        };
        while imports.iter().filter(|import| rules.add_root(import)).count() > 0 {}
        rules.std_is_open = imports.iter().any(|it| it.name.is_none() && rules.is_of_root(it))
            || names.all.iter().any(|it| rules.is_loose(it) && rules.roots.contains(&*it.text));
        while imports.iter().filter(|import| rules.add_alias(import)).count() > 0 {}
        rules
    }

    /// Whether `#[test]` may be another attribute, which does not leave its function out.
    pub fn redefines_test(&self) -> bool {
        let is_bare = |name: &Name| self.is_loose(name) && !name.in_attribute;
        self.imports.iter().any(|import| import.name.as_deref() == Some("test"))
            || self.names.iter().any(|name| name.text == "test" && is_bare(name))
    }

    /// The first thing that is refused, in words.
    pub fn refusal(&self) -> Option<String> {
        let glob = self.imports.iter().filter(|import| import.name.is_none()).find_map(|import| {
            let (_, (name, why)) = self.meaning(import).find(|(role, _)| *role != Role::Macro)?;
            Some(format!("`{name}` on line {} {why}", import.line))
        });
        let has_paths = self.names.iter().any(|name| match &*name.text {
            "path" | "env" => name.is_module || name.zone == Zone::Import || self.is_loose(name),
            _ => false,
        });
        let used = || self.names.iter().filter(|name| name.zone != Zone::Import);
        let certain = used().find_map(|name| {
            let (meant, why) = self.cause(name, has_paths)?;
            let alias = if meant == name.text {
                String::new()
            } else {
                format!("is from `{meant}`, which ")
            };
            Some(format!("`{}` on line {} {alias}{why}", name.text, name.line))
        });
        let possible = used().filter(|name| self.is_loose(name)).find_map(|name| {
            let (_, why) = self.cause_in_any_role(&name.text)?;
            Some(format!(
                "`{}` on line {} could be made by the file's macro into code that {why}; \
                 give it another name",
                name.text, name.line
            ))
        });
        certain.or(glob).or(possible)
    }

    fn cause(&self, name: &'a Name, has_paths: bool) -> Option<Cause<'a>> {
        let text = name.text.as_str();
        let in_role = |role| self.refused.get(&(text, role)).copied();
        let names_file = name.in_attribute || name.zone == Zone::Macro && self.has_module_in_macro;
        let is_std = name.parent.as_ref().is_some_and(|parent| self.roots.contains(&**parent));
        let is_method = name.is_member || name.is_qualified || name.zone == Zone::Macro;
        match text {
            "unsafe" => Some((text, MEMORY)),
            "path" if names_file => Some((text, OTHER_FILES)),
            "mod" if name.declares_file => Some((text, OTHER_FILES)),
            _ if name.is_macro => in_role(Role::Macro),
            _ if name.zone == Zone::NeverRun => None,
            _ if MODULES.contains(&text) && (is_std || self.std_is_open && name.is_module) => {
                Some((text, OUTSIDE))
            }
            _ if ITEMS.contains(&text) => Some((text, OUTSIDE)),
            _ if has_paths
                && is_method
                && METHODS_OF_PATHS.split_whitespace().any(|it| it == text) =>
            {
                Some((text, OUTSIDE))
            }
            _ if name.is_member && name.zone == Zone::Code => None,
            _ => in_role(Role::Module).filter(|_| name.is_module).or(in_role(Role::Item)),
        }
    }

    fn cause_in_any_role(&self, name: &'a str) -> Option<Cause<'a>> {
        let mut roles = [Role::Module, Role::Macro, Role::Item].into_iter();
        let as_module = (self.std_is_open && MODULES.contains(&name)).then_some((name, OUTSIDE));
        as_module.or(roles.find_map(|role| self.refused.get(&(name, role)).copied()))
    }

    /// Whether a macro can give it other neighbours than it has in the file.
    fn is_loose(&self, name: &Name) -> bool {
        name.zone == Zone::Macro && (self.splices || name.has_open_end)
    }

    fn is_of_root(&self, import: &Import) -> bool {
        import.path.last().is_some_and(|last| self.roots.contains(&**last))
    }

    /// Whether that is new, as is true of `add_alias`.
    fn add_root(&mut self, import: &'a Import) -> bool {
        self.is_of_root(import) && import.name.as_ref().is_some_and(|name| self.roots.insert(name))
    }

    fn add_alias(&mut self, import: &'a Import) -> bool {
        let (Some(name), known) = (&import.name, self.refused.len()) else { return false };
        for (role, cause) in self.meaning(import).collect::<Vec<_>>() {
            self.refused.entry((name, role)).or_insert(cause);
        }
        self.refused.len() > known
    }

    /// Each refused thing that an import brings in. To import one is harmless, and to use it is not.
    fn meaning(&self, import: &'a Import) -> impl Iterator<Item = (Role, Cause<'a>)> {
        let path = &import.path;
        path.iter().enumerate().flat_map(move |(at, name)| {
            let (name, is_last) = (name.as_str(), at + 1 == path.len());
            let in_role = |role| self.refused.get(&(name, role)).copied();
            let is_std = self.std_is_open || at > 0 && self.roots.contains(&*path[at - 1]);
            let module = (is_std && MODULES.contains(&name)).then_some((name, OUTSIDE));
            let meanings = [
                (if is_last { Role::Module } else { Role::Item }, module.or(in_role(Role::Module))),
                (Role::Item, in_role(Role::Item)),
                (Role::Macro, in_role(Role::Macro).filter(|_| is_last)),
            ];
            meanings.into_iter().filter_map(|(role, cause)| Some((role, cause?)))
        })
    }
}
