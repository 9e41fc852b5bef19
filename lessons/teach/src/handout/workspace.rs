//! `Cargo.toml` and `Cargo.lock` for the crates that a handout has.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use toml_edit::{DocumentMut, Item};
use vramlings_install::pages::Tree;
use vramlings_runner::{cargo, files, text};

pub fn fit_to_the_crates(tree: &mut Tree, scratch: &Path) -> Result<()> {
    let manifest = tree.get_mut("Cargo.toml").context("the course has no Cargo.toml")?;
    let mut document: DocumentMut = text::decode(manifest)?.parse().context("Cargo.toml")?;
    for list in ["members", "default-members"] {
        let table = document.get_mut("workspace").and_then(Item::as_table_like_mut);
        if let Some(members) = table.and_then(|table| table.get_mut(list)?.as_array_mut()) {
            members.retain(|it| !it.as_str().is_some_and(|path| path.starts_with("solutions")));
        }
    }
    *manifest = document.to_string().into();

    // Only cargo knows exactly what its first build would write. It looks into no source file.
    for (name, bytes) in tree.iter() {
        if name.ends_with(".toml") || name.ends_with(".lock") {
            files::write(&scratch.join(name), bytes)?;
        } else if name.ends_with(".rs") {
            files::write(&scratch.join(name), "")?;
        }
    }
    let mut update = cargo::command();
    update.args(["update", "--workspace", "--quiet"]).current_dir(scratch);
    let output = update.output().context("cannot run cargo")?;
    let told = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "cargo cannot read the handout's crates:\n{}",
        told.trim_end()
    );
    tree.insert("Cargo.lock".into(), files::read(&scratch.join("Cargo.lock"))?);
    Ok(())
}
