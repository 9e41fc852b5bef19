//! Points, as a platform or a spreadsheet writes them in any country.

use anyhow::{Result, bail};

const SIGNS: [char; 2] = [',', '.'];
/// These only ever set off thousands.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// A table's decimal sign, if its numbers show one and agree.
#[derive(Clone, Copy)]
pub struct Notation(Option<char>);

impl Notation {
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>) -> Notation {
        let mut signs =
            cells.filter(|it| is_a_number(it) && !is_in_doubt(it)).filter_map(decimal_sign);
        Notation(signs.next().filter(|first| signs.all(|sign| sign == *first)))
    }

    /// `None` for what is no number. It fails where only a guess could tell.
    pub fn read(self, text: &str) -> Result<Option<f64>> {
        let sign = match self.0 {
            _ if !is_a_number(text) => return Ok(None),
            _ if !is_in_doubt(text) => decimal_sign(text),
            Some(sign) => Some(sign),
            None => {
                let (large, small) = (text.replace(SIGNS, ""), text.replace(',', "."));
                bail!(
                    "{text:?} could be {large} or {}; write the one that is meant",
                    small.parse::<f64>()?
                )
            }
        };
        let kept = text.chars().filter(|it| it.is_ascii_digit() || Some(*it) == sign);
        Ok(String::from_iter(kept).replace(',', ".").parse().ok())
    }
}

fn is_a_number(text: &str) -> bool {
    text.chars().all(|it| it.is_ascii_digit() || SIGNS.contains(&it) || SPACERS.contains(&it))
}

/// Such as `1,000`. But `100.000` has three decimals, as Moodle can show: no assignment is worth more
/// than some thousands.
fn is_in_doubt(text: &str) -> bool {
    text.split_once(SIGNS).is_some_and(|(whole, rest)| {
        matches!(whole.parse(), Ok(1..=10)) && rest.len() == 3 && rest.parse::<u16>().is_ok()
    })
}

/// The last sign, unless it comes twice.
fn decimal_sign(text: &str) -> Option<char> {
    text.chars().rfind(|it| SIGNS.contains(it)).filter(|&sign| text.matches(sign).count() == 1)
}

#[test]
fn a_thousand_is_told_from_one_by_the_other_numbers_or_not_at_all() {
    let read = |text, others: &[&str]| Notation::of(others.iter().copied()).read(text);
    for text in ["1000", "1,000.00", "1.000,00", "1 000", "1'000.0", "1000,000"] {
        assert_eq!(read(text, &[]).unwrap(), Some(1000.0), "{text}");
    }
    for (text, other, points) in [
        ("1,000", "10.25", 1000.0),
        ("1.000", "3,5", 1000.0),
        ("1,500", "0,750", 1.5),
        ("100.000", "", 100.0),
        ("7,5", "10.25", 7.5),
    ] {
        assert_eq!(read(text, &[other, "EX", "a.b"]).unwrap(), Some(points), "{text}");
    }
    for others in [&["40", "2,000"][..], &["1.5", "1,5"]] {
        assert!(read("1,000", others).unwrap_err().to_string().contains("could be 1000 or 1;"));
    }
    ["", "-", "EX", "1e3", "."].iter().for_each(|it| assert_eq!(read(it, &[]).unwrap(), None));
}
