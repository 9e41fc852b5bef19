//! Finding students by a name, login or address, as a person types it or a platform cleans it.

use std::collections::{BTreeSet, HashMap};

use deunicode::deunicode;

use super::work::class::Student;
use super::work::label;
use super::work::names::words;

/// From the strictest to the loosest. Two names fit if one of these gives both a form in common.
const SPELLINGS: [fn(&str) -> Vec<String>; 4] = [
    as_a_login,
    in_any_order,
    // An accent may be left out, or be a character of its own, as on macOS.
    |name| in_any_order(&deunicode(name)),
    |name| run_together(&deunicode(name)),
];

/// Indices into the students, by a spelling's index and a form.
pub struct People(HashMap<(usize, String), BTreeSet<usize>>);

impl People {
    pub fn of(students: &[Student]) -> People {
        let mut forms = HashMap::<_, BTreeSet<usize>>::new();
        for (at, student) in students.iter().enumerate() {
            let logins = student.names().filter_map(|name| Some(name.split_once('@')?.0));
            for name in student.names().chain(logins) {
                for (level, spelling) in SPELLINGS.iter().enumerate() {
                    for form in spelling(name).into_iter().filter(|form| !form.is_empty()) {
                        forms.entry((level, form)).or_default().insert(at);
                    }
                }
            }
        }
        People(forms)
    }

    /// All who fit under the strictest spelling that anyone does.
    pub fn called(&self, name: &str) -> Vec<usize> {
        let mut levels = SPELLINGS.iter().enumerate().map(|(level, spelling)| {
            let found = spelling(name).into_iter().filter_map(|form| self.0.get(&(level, form)));
            BTreeSet::from_iter(found.flatten().copied())
        });
        Vec::from_iter(levels.find(|found| !found.is_empty()).unwrap_or_default())
    }
}

fn as_a_login(name: &str) -> Vec<String> {
    Vec::from_iter((!name.contains(' ')).then(|| name.to_lowercase()))
}

/// `ana lopez` for `Lopez, Ana` and `ana.lopez`. `O'Brien` is both two words and one.
fn in_any_order(name: &str) -> Vec<String> {
    let sorted = |name: &str| {
        let mut words: Vec<String> = words(name).collect();
        words.sort();
        words.join(" ")
    };
    vec![sorted(name), sorted(&label::as_moodle_cleans(name))]
}

/// `analopez` and `lopezana` for `Ana Lopez`, since Canvas leaves no space in a name.
fn run_together(name: &str) -> Vec<String> {
    // `Team 1-2` is not `Team 12`.
    if name.contains(|it: char| it.is_ascii_digit()) {
        return Vec::new();
    }
    let words: Vec<String> = words(name).collect();
    (0..words.len()).map(|at| words[at..].concat() + &words[..at].concat()).collect()
}

#[test]
fn a_name_fits_in_any_case_and_order_and_the_strictest_spelling_decides() {
    let student = |names: &[&str]| Student {
        aliases: names.iter().map(|name| name.to_string()).collect(),
        ..Student::default()
    };
    let people = People::of(&[
        student(&["Müller, Zoë", "13", "zm@example.edu"]),
        student(&["Sean O'Brien", "a.b"]),
        student(&["delacruzana", "b.a"]),
        student(&["Li, Bo"]),
        student(&["Bo Li"]),
    ]);
    for (expected, names) in [
        (&[0][..], "13|ZM|ZM@example.edu|ZOË MÜLLER|Zoe\u{308} Mu\u{308}ller|zoe.muller|müllerzoë"),
        (&[1], "Sean OBrien|o'brien, sean|Sean O’Brien|sean_o_brien|A.B"),
        (&[2], "Ana de la Cruz|De La Cruz, Ana|b.a"),
        (&[3, 4], "Bo Li"),
        (&[], "Zoë|1|3 1||-"),
    ] {
        names.split('|').for_each(|name| assert_eq!(people.called(name), expected, "{name}"));
    }
}
