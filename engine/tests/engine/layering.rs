//! The engine is a stack of layers, and each imports only from those below it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom up. The modules in one row may use each other.
const LAYERS: &[&[&str]] = &[
    // What every layer speaks in. An `Error` can be made from the allocator's `DriverError`.
    &["bytes", "call", "dtype", "error", "layout", "allocator"],
    &["backend"],
    &["device"],
    // A tensor holds its node, and a node holds tensors.
    &["tensor", "autograd"],
    &["ops"],
    &["nn"],
    &["optim"],
    &["explain", "measure"],
    &["open"],
];

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(path)
}

fn files_in(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_in(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_path_buf()],
    }
}

/// A file without its comments and its unit tests.
fn code(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The names that follow `prefix`: `a` for `prefix::a::b`, and `a` and `c` for `prefix::{a::b, c}`.
fn names_after<'a>(prefix: &str, code: &'a str) -> BTreeSet<&'a str> {
    let first_words = |rest: &'a str| -> Vec<&'a str> {
        let list = rest.strip_prefix('{').and_then(|list| list.split('}').next());
        let items = list.map_or(vec![rest], |list| list.split(',').collect());
        items.into_iter().filter_map(|item| words(item).next()).collect()
    };
    code.split(&format!("{prefix}::")).skip(1).flat_map(first_words).collect()
}

#[test]
fn no_layer_imports_from_one_above_it() {
    let lib = code(&source("lib.rs"));
    // A name that `lib.rs` exports again is in the layer of its module.
    let mut layer_of = BTreeMap::new();
    for (layer, modules) in LAYERS.iter().enumerate() {
        for &module in *modules {
            layer_of.insert(module, layer);
            let exported = names_after(&format!("pub use {module}"), &lib);
            layer_of.extend(exported.into_iter().map(|name| (name, layer)));
        }
    }
    assert_eq!(layer_of["Tensor"], layer_of["tensor"]);

    for file in files_in(&source("")) {
        let top = file.strip_prefix(source("")).unwrap().iter().next().unwrap();
        let module = top.to_str().unwrap().trim_end_matches(".rs");
        if module == "lib" || file.ends_with("tests.rs") {
            continue;
        }
        let own = *layer_of.get(module).unwrap_or_else(|| panic!("add `{module}` to the layers"));
        let code = code(&file);
        for name in names_after("crate", &code) {
            let is_below = layer_of.get(name).is_some_and(|&layer| layer <= own);
            assert!(is_below, "{} imports `{name}`, which is not below it", file.display());
        }
        // Methods need no import.
        let explains = words(&code).any(|word| ["explain", "explain_at"].contains(&word));
        assert!(!explains || own >= layer_of["explain"], "{} calls `explain`", file.display());
    }
}

#[test]
fn the_files_of_explain_import_each_other_without_a_loop() {
    assert!(imports_in("explain")["text"].contains("holding"));
    assert_no_loop(imports_in("explain"));
}

/// What each module in a folder imports from its siblings.
fn imports_in(folder: &str) -> BTreeMap<String, BTreeSet<String>> {
    let paths = fs::read_dir(source(folder)).unwrap().map(|entry| entry.unwrap().path());
    let modules = paths.filter(|path| !path.ends_with("tests.rs")).map(|path| {
        let name = path.file_stem().unwrap().to_str().unwrap().to_string();
        let file = if path.is_dir() { path.join("mod.rs") } else { path };
        (name, names_after("super", &code(&file)).into_iter().map(Into::into).collect())
    });
    modules.collect()
}

fn assert_no_loop(mut imports: BTreeMap<String, BTreeSet<String>>) {
    // Takes away the files whose imports are all gone. A name from `mod.rs` is a loop through it.
    let mut untangled = BTreeSet::new();
    while let Some((name, _)) = imports.iter().find(|(_, used)| used.is_subset(&untangled)) {
        let name = name.clone();
        imports.remove(&name);
        untangled.insert(name);
    }
    assert!(imports.is_empty(), "these are in a loop, or import from one: {imports:#?}");
}
