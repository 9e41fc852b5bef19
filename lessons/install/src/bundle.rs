//! The course that this command carries.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use vramlings_runner::starters::{self, Starters};

use crate::pack;

const BUILT_IN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/course.tar"));

/// By path from the root, with `/` between its parts.
pub type Bundle = BTreeMap<String, File>;

pub struct File {
    pub bytes: Vec<u8>,
    pub is_executable: bool,
}

/// The course to be written to `target`.
pub fn load(target: &Path) -> Result<Bundle> {
    if !BUILT_IN.is_empty() {
        return unpack(BUILT_IN);
    }
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize();
    let checkout = checkout
        .context("the checkout that this vramlings was built in is gone; install it again")?;
    ensure!(
        target.canonicalize().ok() != Some(checkout.clone()),
        "this is the course's own copy of vramlings, which has nothing newer; install a newer one and run `vramlings update`"
    );
    unpack(&pack::archive(&checkout)?)
}

fn unpack(archive: &[u8]) -> Result<Bundle> {
    let mut bundle = Bundle::new();
    for entry in tar::Archive::new(archive).entries()? {
        let (mut entry, mut bytes) = (entry?, Vec::new());
        entry.read_to_end(&mut bytes)?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if let Some(lesson) = path.strip_suffix(starters::FILE) {
            for (name, source) in
                Starters::parse(std::str::from_utf8(&bytes)?).context(path.clone())?.exercises
            {
                bundle.insert(
                    format!("{lesson}src/exercises/{name}.rs"),
                    File { bytes: source.into(), is_executable: false },
                );
            }
        }
        bundle.insert(path, File { bytes, is_executable: entry.header().mode()? & 0o100 != 0 });
    }
    for lesson in bundle
        .keys()
        .filter(|path| path.starts_with("lessons/"))
        .filter_map(|path| path.strip_suffix("lesson.yaml"))
    {
        let file = format!("{lesson}{}", starters::FILE);
        ensure!(bundle.contains_key(&file), "{file} is missing; `vramlings verify` writes it");
    }
    Ok(bundle)
}
