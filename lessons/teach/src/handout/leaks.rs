//! A last look through a handout, for a right answer that was copied to where it does not belong.

use anyhow::{Result, bail};
use vramlings_runner::course::Lesson;
use vramlings_runner::{files, text};

use super::Tree;

pub fn ensure_none(tree: &Tree, lessons: &[Lesson]) -> Result<()> {
    let mut answers = Vec::new();
    for lesson in lessons {
        for group in ["src/exercises", "also_right"].map(|group| lesson.solutions.join(group)) {
            let found = if group.is_dir() { files::under(&group, |_| true)? } else { Vec::new() };
            for (name, path) in found {
                if name.ends_with(".rs") && !files::is_litter(&name) {
                    answers.push((code(&text::read(&path)?), path));
                }
            }
        }
    }
    answers.retain(|(code, _)| !code.is_empty());
    for (name, bytes) in tree {
        let text = String::from_utf8_lossy(bytes);
        // Every answer has a function, and skipping the files that have none saves seconds.
        let code = if text.contains("fn ") { code(&text) } else { continue };
        if let Some((_, path)) = answers.iter().find(|(answer, _)| code.contains(answer)) {
            bail!("{name} holds the code of {}, so nothing was written", path.display());
        }
    }
    Ok(())
}

/// Without comments, imports and spacing, which a copy may well have changed.
fn code(text: &str) -> String {
    let lines = text.lines().map(|line| line.split("//").next().unwrap_or(line).trim());
    lines.filter(|line| !line.starts_with("use ")).flat_map(str::split_whitespace).collect()
}
