//! A new lesson of the course whose number the course's owner has used already.
//!
//! The owner's lesson keeps the number, since students' files and grades go by it. The course's is
//! held back whole until the number is free.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use vramlings_runner::store::fingerprint;

use crate::bundle::{Bundle, File};
use crate::numbering::{self, lesson_of};
use crate::pages::Tree;
use crate::record::Record;

/// The numbers in question.
pub fn find(root: &Path, bundle: &Bundle, old: &Record) -> Result<Vec<String>> {
    let is_ours = |name: &str| {
        let pair = bundle.get(name).zip(std::fs::read(root.join(name)).ok());
        pair.is_some_and(|(ours, present)| fingerprint(&ours.bytes) == fingerprint(&present))
    };
    let numbers: BTreeSet<&str> = bundle.keys().filter_map(|name| lesson_of(name)).collect();
    let mut taken = Vec::new();
    for number in numbers {
        // An update that was cut off has written some of a lesson, and recorded none of it.
        let manifest = format!("lessons/lesson{number}/lesson.yaml");
        let is_new = bundle.contains_key(&manifest) && !old.has_lesson(number);
        if is_new
            && !is_ours(&manifest)
            && !numbering::files(root, number)?.iter().all(|name| is_ours(name))
        {
            taken.push(number.to_string());
        }
    }
    Ok(taken)
}

pub fn without(bundle: &Bundle, numbers: &[String]) -> Result<Bundle> {
    let mut tree: Tree = bundle.iter().map(|(name, it)| (name.clone(), it.bytes.clone())).collect();
    crate::hold_back::hold_back(&mut tree, numbers)?;
    let with_mode = |(name, bytes): (String, Vec<u8>)| {
        let is_executable = bundle.get(&name).is_some_and(|file| file.is_executable);
        (name, File { bytes, is_executable })
    };
    Ok(tree.into_iter().map(with_mode).collect())
}
