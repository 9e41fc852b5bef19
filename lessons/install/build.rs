//! Puts the course inside the command, so that an installed `vramlings init` needs no checkout.

use std::path::{Path, PathBuf};
use std::{env, fs};

#[path = "src/pack.rs"]
mod pack;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let archive =
        if Path::new(pack::ARCHIVE_IN_PACKAGE).exists() && !Path::new("../../lessons").exists() {
            fs::read(pack::ARCHIVE_IN_PACKAGE)?
        } else if env::var("PROFILE").is_ok_and(|profile| profile == "release") {
            let root = Path::new("../..");
            for file in pack::files(root)? {
                println!("cargo::rerun-if-changed={}", root.join(file).display());
            }
            pack::archive(root)?
        } else {
            // `cargo vramlings` reads its checkout when it runs, so that no edit makes it build again.
            Vec::new()
        };
    fs::write(PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("course.tar"), archive)
}
