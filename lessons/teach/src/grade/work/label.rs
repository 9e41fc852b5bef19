//! What a learning platform puts in front of the name of a student's file or folder.
//!
//! Canvas: `lopezana_LATE_1234_5678_gallery.rs`, with the user's ID and then the upload's.
//! Moodle: `Ana Lopez_1234_assignsubmission_file`, a folder, or followed by `_gallery.rs`.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Platform {
    Canvas,
    Moodle,
}

#[derive(Debug, PartialEq)]
pub struct Label<'a> {
    pub platform: Platform,
    pub student: &'a str,
    pub id: &'a str,
    pub is_late: bool,
    /// It grows with each upload. Moodle has none, which is 0.
    pub upload: u64,
    /// The name that the student gave the file.
    pub original: &'a str,
}

impl Label<'_> {
    pub fn of(name: &str) -> Option<Label<'_>> {
        moodle(name).or_else(|| canvas(name))
    }
}

/// A name without its label, if it has one.
pub fn original(name: &str) -> &str {
    Label::of(name).map_or(name, |label| label.original)
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Moodle takes the underscores out of a student's name, so the first number is the ID.
fn moodle(name: &str) -> Option<Label<'_>> {
    let (before, after) = name.split_once("_assignsubmission_")?;
    let (student, id) = before.rsplit_once('_').filter(|(_, id)| is_number(id))?;
    // To Canvas, what follows its own label is only the name of a student's file.
    canvas(&format!("{before}_")).is_none().then_some(Label {
        platform: Platform::Moodle,
        student,
        id,
        is_late: false,
        upload: 0,
        original: after.split_once('_').map_or("", |(_plugin, original)| original),
    })
}

/// Canvas takes any number between underscores out of a student's name, so the first is the ID.
fn canvas(name: &str) -> Option<Label<'_>> {
    let is_anonymous = |before: &str| ["anon", "LATE_anon"].contains(&before);
    let (before, id, rest) = name.match_indices('_').find_map(|(at, _)| {
        let (before, (id, rest)) = (&name[..at], name[at + 1..].split_once('_')?);
        (is_number(id) || is_anonymous(before)).then_some((before, id, rest))
    })?;
    let (upload, original) = match rest.split_once('_') {
        Some((upload, original)) if is_number(upload) => (upload.parse().ok()?, original),
        _ if ["text.html", "link.html"].contains(&rest) => (0, rest),
        _ => return None,
    };
    let on_time = before.strip_suffix("_LATE").or(before.strip_suffix("_late"));
    let on_time = on_time.or(before.strip_prefix("LATE_"));
    let (student, is_late) = (on_time.unwrap_or(before), on_time.is_some());
    Some(Label { platform: Platform::Canvas, student, id, is_late, upload, original })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_platforms_names_are_read() {
        for (name, expected) in [
            ("lopezana_12_345_gallery-1.rs", ("lopezana", "12", false, 345, "gallery-1.rs")),
            ("de_la_cruz_LATE_12_345_my_2_3_.zip", ("de_la_cruz", "12", true, 345, "my_2_3_.zip")),
            ("李明_late_12_link.html", ("李明", "12", true, 0, "link.html")),
            ("LATE_anon_x7Kq2_345_a.rs", ("anon", "x7Kq2", true, 345, "a.rs")),
            ("Ana Lopez_12_assignsubmission_file", ("Ana Lopez", "12", false, 0, "")),
            ("Ana Lopez_12_assignsubmission_onlinetext_", ("Ana Lopez", "12", false, 0, "")),
            (
                "Ana_12_assignsubmission_file_tag_archive.rs",
                ("Ana", "12", false, 0, "tag_archive.rs"),
            ),
        ] {
            let Label { student, id, is_late, upload, original, .. } = Label::of(name).unwrap();
            assert_eq!((student, id, is_late, upload, original), expected, "{name}");
        }
        for name in ["ana", "ana_12.zip", "team_1_final.zip", "tag_archive.rs", "_", ""] {
            assert_eq!(Label::of(name), None, "{name}");
        }
    }

    #[test]
    fn a_file_cannot_be_named_into_another_students_work() {
        for name in [
            "eve_66_345_ana_12_999_gallery.rs",
            "eve_66_345_Ana_12_assignsubmission_file_gallery.rs",
            "eve_66_345_assignsubmission_file_gallery.rs",
            "Eve_66_assignsubmission_file_ana_12_999_gallery.rs",
            "Eve_66_assignsubmission_file_Ana_12_assignsubmission_file_gallery.rs",
        ] {
            assert_eq!(Label::of(name).unwrap().id, "66", "{name}");
        }
    }
}
