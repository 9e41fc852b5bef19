//! What `update` does to the user's own files, so that those of an earlier release still build.
//!
//! No other code knows an earlier release. Each step can be run again after it was cut off.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use semver::Version;
use toml_edit::{DocumentMut, InlineTable, Item, value};
use vramlings_runner::{files, store};

use crate::numbering::lesson_of;
use crate::record::Record;
use crate::update::{OLDER, keep_older};

/// The course's new files are in place already. Returns what to tell the user.
pub fn run(root: &Path, old: &Record) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    if old.release < Version::new(0, 2, 0) {
        for folder in ["tests/runner", "tests/release"] {
            clear_old_crate(root, folder, old, &mut notes)?;
        }
        let alias = |flags| format!("\"run --quiet --package vramlings {flags}--\"");
        let lean = |text: &str| text.replace(&alias(""), &alias("--no-default-features "));
        notes.extend(rewrite(root, ".cargo/config.toml", lean, "`cargo vramlings` builds less")?);
        // Cargo warns on every run about a profile for a package that is not in the build.
        if fs::read_to_string(root.join("Cargo.lock")).is_ok_and(|it| !it.contains("\"sha2\"")) {
            let why = "the course no longer builds sha2";
            notes.extend(rewrite(root, "Cargo.toml", without_the_profile_of_sha2, why)?);
        }
        for top in ["lessons", "solutions"].into_iter().filter(|top| root.join(top).is_dir()) {
            for (name, _) in files::under(&root.join(top), |name| !files::is_litter(name))? {
                notes.extend(move_to_the_pins_crate(root, &format!("{top}/{name}"))?);
            }
        }
    }
    Ok(notes)
}

/// Cargo takes every folder in `tests/` for a crate, so what the user has left in this one must go.
fn clear_old_crate(root: &Path, folder: &str, old: &Record, notes: &mut Vec<String>) -> Result<()> {
    let manifest = format!("{folder}/Cargo.toml");
    let is_the_users = root.join(&manifest).exists() && !old.files.contains_key(&manifest);
    if is_the_users || !root.join(folder).is_dir() {
        return Ok(());
    }
    for (name, path) in files::under(&root.join(folder), |_| true)? {
        // The messages of a private lesson belong beside those of the course's lessons.
        let beside = Some(format!("lessons/cli/{name}"));
        let beside = beside.filter(|it| lesson_of(it).is_some() && !root.join(it).exists());
        let new = beside.unwrap_or_else(|| format!("{OLDER}/{folder}/{name}"));
        store::replace(&root.join(&new), &files::read(&path)?)?;
        fs::remove_file(&path).with_context(|| format!("cannot remove {folder}/{name}"))?;
        notes.push(format!("Moved your {folder}/{name} to {new}."));
    }
    fs::remove_dir_all(root.join(folder)).with_context(|| format!("cannot remove {folder}"))
}

fn without_the_profile_of_sha2(text: &str) -> String {
    let attempt = || {
        let mut manifest = text.parse::<DocumentMut>().ok()?;
        let packages = manifest.get_mut("profile")?.as_table_mut()?.get_mut("dev")?;
        packages.as_table_mut()?.get_mut("package")?.as_table_mut()?.remove("sha2")?;
        Some(manifest.to_string())
    };
    attempt().unwrap_or_else(|| text.into())
}

/// The harness had `Pins` behind a feature, and `Pins` had a `change` that went either way.
fn move_to_the_pins_crate(root: &Path, name: &str) -> Result<Option<String>> {
    if lesson_of(name).is_none() {
        Ok(None)
    } else if name.ends_with("/Cargo.toml") {
        rewrite(root, name, with_the_pins_crate, "the feature `pins` is now `vramlings-pins`")
    } else if name.ends_with(".rs") {
        let why = "`Pins` is in `vramlings_pins`, and each `change` is now `rise`; \
                   write `fall` where the step frees memory";
        rewrite(root, name, with_todays_pins, why)
    } else {
        Ok(None)
    }
}

/// A file that is not valid TOML is left for its owner to mend.
fn with_the_pins_crate(text: &str) -> String {
    let Ok(mut manifest) = text.parse::<DocumentMut>() else { return text.into() };
    let mut has_changed = false;
    for table in manifest.iter_mut().filter_map(|(_, item)| item.as_table_like_mut()) {
        let harness = table.get_mut("vramlings-harness").and_then(Item::as_table_like_mut);
        // It was the harness's only feature.
        if let Some(harness) = harness.filter(|it| it.contains_key("features")) {
            harness.remove("features");
            harness.fmt();
            table.insert("vramlings-pins", value(InlineTable::from_iter([("workspace", true)])));
            has_changed = true;
        }
    }
    if has_changed { manifest.to_string() } else { text.into() }
}

fn with_todays_pins(text: &str) -> String {
    let mut text = text.replace("vramlings_harness::Pins", "vramlings_pins::Pins");
    for (start, open) in text.clone().rmatch_indices("use vramlings_harness::{") {
        let Some((names, _)) = text[start + open.len()..].split_once("};") else { continue };
        let end = start + open.len() + names.len() + "};".len();
        let names = names.split(',').map(str::trim).filter(|name| !name.is_empty());
        let (pins, others): (Vec<&str>, Vec<&str>) = names.partition(|name| *name == "Pins");
        if !pins.is_empty() {
            let imports = format!("{open}{}}};\nuse vramlings_pins::Pins;", others.join(", "));
            text.replace_range(start..end, &imports);
        }
    }
    if text.contains("vramlings_pins::") { text.replace(".change(", ".rise(") } else { text }
}

/// A file that is missing, or is not UTF-8 text, is left as it is.
fn rewrite(
    root: &Path,
    name: &str,
    change: impl Fn(&str) -> String,
    why: &str,
) -> Result<Option<String>> {
    let Ok(old) = fs::read_to_string(root.join(name)) else { return Ok(None) };
    let new = change(&old);
    if new == old {
        return Ok(None);
    }
    keep_older(root, name)?;
    store::replace(&root.join(name), new.as_bytes())?;
    Ok(Some(format!("Rewrote your {name}: {why}. The old text is {OLDER}/{name}.")))
}

#[test]
fn pins_is_imported_from_its_crate_however_it_was_imported() {
    let new = "use vramlings_harness::{Trace, rounded};\nuse vramlings_pins::Pins;\np.rise(a, b)";
    let old = "use vramlings_harness::{\n    Pins, Trace,\n    rounded,\n};\np.change(a, b)";
    assert_eq!([old, new].map(with_todays_pins), [new; 2]);
    let other = "use vramlings_harness::{Lab, Verdict};\nmine.change(1)";
    assert_eq!(with_todays_pins(other), other);
}
