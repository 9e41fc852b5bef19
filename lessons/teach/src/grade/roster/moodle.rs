//! Moodle's two exports, in English: an assignment's grading worksheet, and the gradebook.

use anyhow::{Context, Result, ensure};

use super::table::{Table, before};
use super::{Roster, Row};
use crate::grade::sheet::{SIGNS, as_text};
use crate::grade::work::label::Platform;

const EMAIL: &str = "Email address";
const MODIFIED: &str = "Last modified (grade)";
/// With it, Moodle refuses to replace a grade that has changed since the export.
pub const DOWNLOADED: &str = "Last downloaded from this course";
/// The columns of the files to import. The gradebook's are followed by the grade.
pub const OF_A_WORKSHEET: [&str; 4] = ["Identifier", "Full name", MODIFIED, "Grade"];
pub const OF_A_GRADEBOOK: [&str; 3] = ["First name", "Last name", EMAIL];

/// Its import needs `Identifier`, `Grade` and the time of the last grade. Feedback is left out, so
/// that the import does not touch it.
pub fn worksheet(text: &str) -> Result<Option<Roster>> {
    let Some(table) = Table::find(text, &[&["Identifier"], &["Grade"], &[MODIFIED]])? else {
        return Ok(None);
    };
    let (mut rows, mut maximum) = (Vec::new(), None);
    let points = ["Grade", "Maximum Grade"].iter().filter_map(|name| table.column(&[name]));
    let notation = table.notation(&Vec::from_iter(points));
    for row in &table.rows {
        let (cell, line) = (|name: &str| row.get(table.column(&[name])).to_string(), row.line);
        let identifier = cell("Identifier");
        let id = identifier.split_whitespace().last().filter(|id| id.parse::<u64>().is_ok());
        let id = id.with_context(|| format!("{identifier:?} on line {line} is no participant"))?;
        let points = notation.read(&cell("Maximum Grade"));
        let points = points
            .with_context(|| format!("the Maximum Grade on line {line}"))?
            .with_context(|| {
                format!("line {line} has no Maximum Grade; the assignment must be graded in points")
            })?;
        ensure!(*maximum.get_or_insert(points) == points, "line {line} has another Maximum Grade");

        let status = cell("Status");
        let is_notable =
            status.to_lowercase().split([' ', '-']).any(|word| ["late", "draft"].contains(&word));
        let mut notes = Vec::from_iter(is_notable.then(|| format!("Moodle says: {status}.")));
        if cell("Grade can be changed").eq_ignore_ascii_case("no") {
            notes.push("Moodle will not import this grade, since it is locked there.".into());
        }
        let name = Some(cell("Full name")).filter(|name| !name.is_empty());
        rows.push(Row {
            aliases: vec![cell("ID number"), cell("Username"), cell(EMAIL)],
            group: cell("Group"),
            notes,
            cells: vec![format!("Participant {id}"), as_text(&cell("Full name")), cell(MODIFIED)],
            ..Row::new(id.into(), name.unwrap_or("Participant".into()), cell("Grade"))
        });
    }
    let head = vec![OF_A_WORKSHEET.map(String::from).into()];
    Ok(Some(Roster { head, grade: 3, rows, maximum, notation, ids_of: Some(Platform::Moodle) }))
}

/// It has neither the numbers that are in the files' names, nor the maximum grade. Its import finds
/// a student by a column that the instructor chooses.
pub fn gradebook(text: &str, assignment: Option<&str>) -> Result<Option<Roster>> {
    let needed: [&[&str]; 3] = [&["First name"], &["Last name", "Surname"], &[EMAIL]];
    let Some(table) = Table::find(text, &needed)? else { return Ok(None) };
    let columns = 0..table.header.len();
    let columns: Vec<_> =
        columns.filter(|&at| title(&table.header[at]) != table.header[at]).collect();
    let grade = table.assignment(&columns, title, assignment)?;
    let downloaded = table.column(&[DOWNLOADED]);

    let mut rows = Vec::new();
    for row in &table.rows {
        let cell = |names: &[&str]| row.get(table.column(names)).to_string();
        let [first, last, email] = needed.map(cell);
        ensure!(!email.is_empty(), "line {} has no {EMAIL}", row.line);
        // The export may have guarded it against being a formula, and the import needs it bare.
        let email = email.strip_prefix('\'').filter(|it| it.starts_with(SIGNS)).unwrap_or(&email);
        let name = format!("{first} {last}");
        let mut cells = vec![as_text(&first), as_text(&last), email.into()];
        cells.extend(downloaded.map(|at| row.get(at).into()));
        rows.push(Row {
            aliases: vec![cell(&["ID number"]), cell(&["Username"])],
            cells,
            ..Row::new(email.into(), name, row.get(grade).into())
        });
    }
    let header = OF_A_GRADEBOOK.into_iter().chain([&*table.header[grade]]);
    let head = vec![header.chain(downloaded.map(|_| DOWNLOADED)).map(String::from).collect()];
    let notation = table.notation(&columns);
    Ok(Some(Roster { head, grade: 3, rows, maximum: None, notation, ids_of: None }))
}

/// `Homework 1` for `Assignment: Homework 1 (Real)`.
fn title(header: &str) -> &str {
    let Some(item) = before(header, " (Real)").filter(|it| before(it, " total").is_none()) else {
        return header;
    };
    item.split_once(": ").map_or(item, |(_kind, title)| title)
}
