//! What the name of a student's file or folder tells.

use super::label;

/// Runs of letters and digits, in lower case.
pub fn words(name: &str) -> impl Iterator<Item = String> {
    name.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).map(str::to_lowercase)
}

/// The words, joined by nothing.
pub fn squashed(name: &str) -> String {
    words(name).collect()
}

/// 1 for `lesson01`, `lesson1` or `Lesson 1`.
pub fn lesson_number(folder: &str) -> Option<u32> {
    let folder = folder.to_ascii_lowercase();
    folder.strip_prefix("lesson")?.trim_start_matches([' ', '_', '-']).parse().ok()
}

/// A checkout has the references beside the learner's files, and they are not the learner's work.
pub fn is_reference(path: &str) -> bool {
    let parts: Vec<&str> = path.split('/').collect();
    let is_one = |pair: &[&str]| {
        pair[0].eq_ignore_ascii_case("solutions") && lesson_number(pair[1]).is_some()
    };
    parts.windows(2).any(is_one)
}

/// `gallery` for `gallery.rs`, `gallery.RS` or `gallery.rs.txt`. `None` for what is not Rust.
pub fn source_stem(file: &str) -> Option<&str> {
    let file = label::original(file);
    let lower = file.to_ascii_lowercase();
    let is_ending = |&(at, _): &(usize, &str)| {
        let rest = &lower[at + 3..];
        let is_text = rest.ends_with(".txt") && !rest.starts_with(char::is_alphabetic);
        rest.is_empty() || rest.ends_with(".rs") || is_text
    };
    lower.match_indices(".rs").find(is_ending).map(|(at, _)| &file[..at])
}

/// The name, and the number that a browser or Canvas gave a later copy: `name (2)` or `name-2`.
pub fn without_copy_number(stem: &str) -> (&str, u32) {
    let in_brackets = stem.strip_suffix(')').and_then(|stem| stem.rsplit_once('('));
    let split = in_brackets.or(stem.rsplit_once('-'));
    split
        .and_then(|(name, number)| Some((name.trim_end(), number.parse().ok()?)))
        .unwrap_or((stem, 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rust_is_known_by_its_ending() {
        for file in
            ["a.rs", "a.RS", "a.rs.txt", "a.rs.rs", "a.rs-1.txt", "a.rs (2).txt", "x_1_2_a.rs"]
        {
            assert_eq!(source_stem(file), Some("a"), "{file}");
        }
        for file in ["a.txt", "a.rst", "a.rst.txt", "a.rs.in", "a.rs.zip", "rs"] {
            assert_eq!(source_stem(file), None, "{file}");
        }
    }
}
