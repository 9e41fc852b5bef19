//! What a learning platform puts in front of the name of a student's file or folder.
//!
//! Canvas: `lopezana_LATE_1234_5678_gallery.rs`, with the user's ID and then the upload's.
//! Moodle: `Ana Lopez_1234_assignsubmission_file`, a folder, or followed by `_gallery.rs`.

use std::collections::HashMap;

use super::names::squashed;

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

/// A student's or a group's name, as Moodle writes it in that of a folder.
pub fn as_moodle_cleans(name: &str) -> String {
    name.replace('_', " ").replace(|it: char| it.is_control() || r#"&<>"`|':\/"#.contains(it), "")
}

/// Canvas leaves a number at the end of a name, so `team_1_12_345_a.rs` is either user 12's work
/// for `Team_1`, or user 1's file `345_a.rs`. For the first, this gives a name that has no other
/// reading. `known` has names by their IDs, and may be empty.
pub fn with_number_in_name(name: &str, known: &HashMap<&str, &str>) -> Option<String> {
    let mut splits = name.match_indices('_').map(|(at, _)| (&name[..at], &name[at + 1..]));
    let (start, rest) = splits.find(|it| it.1.split('_').next().is_some_and(is_number))?;
    let joined = format!("{start} {rest}");
    let long = canvas(&joined).filter(|_| moodle(name).is_none())?;
    long.student.get(start.len() + 1..).filter(|number| is_number(number))?;
    let is_meant = canvas(name).is_none_or(|short| {
        let is_named = known.get(short.id).is_some_and(|it| squashed(it) == squashed(start));
        // A team's number is small, and an upload's is larger than a user's.
        let is_likely =
            short.id.len() <= 2 && long.id.parse().is_ok_and(|id: u64| long.upload > id);
        !is_named && (known.contains_key(long.id) || is_likely)
    });
    is_meant.then_some(joined)
}

/// Moodle takes the underscores out of a name, so the first number is the ID. `Default group`, of
/// those who are in no other, has none and goes by its name.
fn moodle(name: &str) -> Option<Label<'_>> {
    let (before, after) = name.split_once("_assignsubmission_")?;
    let (student, id) = match before.rsplit_once('_') {
        Some((student, id)) => is_number(id).then_some((student, id))?,
        None => (before, before),
    };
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
    fn a_number_at_the_end_of_a_name_is_not_taken_for_the_id() {
        let roster = HashMap::from([("1", "Admin"), ("12", "Lopez, Ana"), ("345", "Li, Bo")]);
        for (name, with_roster, without) in [
            ("team_1_12_345_gallery.rs", "12", "12"),
            ("team_1_LATE_12_345_gallery.rs", "12", "12"),
            ("team_1_12_link.html", "12", "1"),
            ("team_1_99_345_gallery.rs", "99", "99"),
            ("lab_2027_12_345_gallery.rs", "12", "2027"),
            ("lopezana_12_345_01_gallery.rs", "12", "12"),
            ("lopezana_12_345_2027_gallery.rs", "12", "345"),
            ("teama_12_9000_2027_gallery.rs", "12", "12"),
        ] {
            let id = |enrolled| {
                let name = with_number_in_name(name, enrolled).unwrap_or(name.into());
                Label::of(&name).unwrap().id.to_string()
            };
            assert_eq!([id(&roster), id(&HashMap::new())], [with_roster, without], "{name}");
        }
        assert_eq!(with_number_in_name("ana_2027_final_12_345_a.zip", &roster), None);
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
