//! Nothing in a learner's file may take the place of a call that a check makes.
//!
//! A check calls a learner's method in place of its own if it imports a learner's trait, if the
//! learner chooses the type of a value, or if the learner can add methods to a check's type.

use std::fs;
use std::path::{Path, PathBuf};

/// The ways in which this source is open to that.
fn faults(source: &str) -> Vec<String> {
    let code: Vec<&str> =
        source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = code.join(" ").split_whitespace().collect::<Vec<_>>().join(" ");
    let mut faults = Vec::new();
    for statement in code.split(';').map(str::trim) {
        // A name is imported in every namespace, so `f` may be a trait as well as a function.
        let import = statement.rsplit_once("use ").map_or("", |(_, import)| import);
        if import.split_once("exercises::").is_some_and(|(_, rest)| rest.contains([':', '*'])) {
            faults.push(format!("import only the module, and call by path: use {import}"));
        }
        if let Some((before, after)) = statement.split_once(".measure(") {
            let pattern = before.rsplit(['{', '}']).next().unwrap_or_default().trim();
            let is_unused = pattern == "lab" && !after.ends_with("?.0")
                || ["let ((),", "let (_"].iter().any(|start| pattern.starts_with(start));
            if !is_unused && !pattern.contains("): (") {
                faults.push(format!("name the result's type, as in measure::<Tensor>: {pattern}"));
            }
        }
    }
    for visibility in ["pub", "pub(crate)"] {
        for item in ["struct", "enum"].map(|kind| format!("{visibility} {kind} ")) {
            if code.contains(&item) {
                faults.push(format!("a learner could add methods to a {item}"));
            }
        }
    }
    faults
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path())
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    entries(folder)
        .flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] })
        .collect()
}

#[test]
#[ignore = "an older private lesson need not follow this, so only .ci/run asks"]
fn no_check_is_open_to_a_learners_items() {
    let lessons = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../lessons");
    let mut checks: Vec<PathBuf> =
        entries(&lessons).flat_map(|lesson| files_under(&lesson.join("src/checks"))).collect();
    checks.retain(|path| path.extension().is_some_and(|ending| ending == "rs"));
    assert!(!checks.is_empty());
    checks.extend(files_under(&lessons.join("cli/templates/lesson")));
    let mut report = String::new();
    for path in checks {
        for fault in faults(&fs::read_to_string(&path).unwrap()) {
            report += &format!("{}: {fault}\n", path.display());
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn each_way_in_is_found() {
    for open in [
        "use crate::exercises::gallery::Gallery;",
        "use crate::exercises::sweep::{Log, trial};",
        "use crate::{exercises::sweep::*};",
        "let (y, usage) =\n lab.measure(\"y\", || exercise::f())?;",
        "losses.push(lab.measure(\"y\", step)?.0);",
        "pub struct Gate;",
    ] {
        assert_eq!(faults(open).len(), 1, "{open}");
    }
    let safe = "use crate::exercises::gallery as exercise; struct Gate;
        let (y, _) = lab.measure::<Tensor>(\"y\", f)?; let ((), usage) = lab.measure(\"z\", g)?;";
    assert_eq!(faults(safe), [""; 0]);
}
