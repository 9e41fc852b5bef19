//! The file that the platform imports. It has a row only for a mark that should change: to both
//! platforms an empty cell deletes the mark, and an old one undoes a later change.

use anyhow::Result;

use super::{Roster, Row, canvas, moodle};
use crate::grade::report::{Basis, Report};
use crate::grade::sheet;

pub struct Upload {
    pub csv: Vec<u8>,
    /// Lines that name each student who has no row, and why.
    pub left_out: String,
}

impl Roster {
    /// `reports` are of an enrolled class, and get a note where a grade on the platform is kept or
    /// lowered.
    pub fn fill_in(&self, reports: &mut [Report], gives_zeros: bool) -> Result<Upload> {
        let (mut zeros, mut found, mut left_out) = (Vec::new(), Vec::new(), String::new());
        for (row, report) in self.rows.iter().zip(reports) {
            if let Some(why) = row.why_to_leave(report.basis, gives_zeros) {
                report.note(&format!("The import leaves this student alone: {why}."));
                left_out += &format!("  {}: {why}\n", report.student);
                continue;
            }
            let (points, earlier) = (self.scaled(report), &row.earlier);
            if self.notation.read(earlier).is_ok_and(|earlier| earlier > Some(points)) {
                report.note(&format!("The import lowers the grade from {earlier} to {points}."));
            }
            let mut cells = row.cells.clone();
            cells.insert(self.grade, points.to_string());
            if report.basis == Basis::Found { found.push(cells) } else { zeros.push(cells) }
        }
        if !left_out.is_empty() {
            left_out.insert_str(0, "The import leaves these students alone:\n");
        }
        // Canvas gives a whole group the mark of its last row, so the zeros come first.
        let csv = sheet::write([self.head.clone(), zeros, found].concat())?;
        Ok(Upload { csv, left_out })
    }

    /// Both platforms keep two decimals.
    fn scaled(&self, report: &Report) -> f64 {
        let (score, max_score) = (report.score.number(), report.max_score.max(1) as f64);
        self.maximum.map_or(score, |maximum| (100.0 * maximum * score / max_score).round() / 100.0)
    }

    /// What the instructor should know before the import, in words that follow "It".
    pub fn describe(&self, max_score: u64) -> String {
        let column = &self.head[0][self.grade];
        match self.maximum.filter(|&maximum| maximum != max_score as f64) {
            Some(maximum) => {
                format!("fills in {column:?}, with {max_score} points scaled to {maximum}")
            }
            None => format!("fills in {column:?}, out of {max_score} points"),
        }
    }
}

impl Row {
    fn why_to_leave(&self, basis: Basis, gives_zeros: bool) -> Option<String> {
        let earlier = crate::grade::report::one_line(&self.earlier);
        // A dash is Moodle's word for no grade.
        let has_a_mark = !["", "-"].contains(&&*earlier);
        match basis {
            _ if self.is_exempt => Some(format!("the roster has {earlier}")),
            Basis::Found => None,
            Basis::Unusable => Some("no answer could be taken from the files".into()),
            Basis::NoWork if has_a_mark => Some(format!("no work, and the roster has {earlier}")),
            Basis::NoWork if gives_zeros => None,
            Basis::NoWork => Some("no work; --zero-missing would give 0".into()),
        }
    }
}

/// Whether the file has just the columns that we write.
pub fn is_an_upload(text: &str) -> bool {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let Ok(header) = reader.headers() else { return false };
    let header = Vec::from_iter(header.iter().filter(|name| *name != moodle::DOWNLOADED));
    let Some((_grade, before)) = header.split_last() else { return false };
    header == moodle::OF_A_WORKSHEET
        || before == moodle::OF_A_GRADEBOOK
        || before.ends_with(&["Section"])
            && before.iter().all(|name| canvas::STUDENT_COLUMNS.contains(name))
}
