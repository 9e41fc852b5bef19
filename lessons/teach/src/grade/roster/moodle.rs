//! Moodle's two exports, in English: an assignment's grading worksheet, and the gradebook.

use anyhow::{Context, Result, ensure};

use super::table::{Table, number};
use super::{Roster, Row};

const EMAIL: &str = "Email address";
const MODIFIED: &str = "Last modified (grade)";

/// Its import needs `Identifier`, `Grade` and the time of the last grade. Feedback is left out, so
/// that the import does not touch it.
pub fn worksheet(text: &str) -> Result<Option<Roster>> {
    let Some(table) = Table::find(text, &[&["Identifier"], &["Grade"], &[MODIFIED]])? else {
        return Ok(None);
    };
    let (mut rows, mut maximum) = (Vec::new(), None);
    for row in &table.rows {
        let (cell, line) = (|name: &str| row.get(table.column(&[name])).to_string(), row.line);
        let identifier = cell("Identifier");
        let id = identifier.split_whitespace().last().filter(|id| id.parse::<u64>().is_ok());
        let id = id.with_context(|| format!("{identifier:?} on line {line} is no participant"))?;
        let points = number(&cell("Maximum Grade")).with_context(|| {
            format!("line {line} has no Maximum Grade; the assignment must be graded in points")
        })?;
        ensure!(*maximum.get_or_insert(points) == points, "line {line} has another Maximum Grade");

        let status = cell("Status");
        let is_notable = status.split([' ', '-']).any(|word| ["late", "Draft"].contains(&word));
        let mut notes = Vec::from_iter(is_notable.then(|| format!("Moodle says: {status}.")));
        if cell("Grade can be changed").eq_ignore_ascii_case("no") {
            notes.push("Moodle will not import this grade, since it is locked there.".into());
        }
        let name = Some(cell("Full name")).filter(|name| !name.is_empty());
        rows.push(Row {
            aliases: vec![cell("ID number"), cell("Username"), cell(EMAIL)],
            group: cell("Group"),
            notes,
            cells: vec![format!("Participant {id}"), cell("Full name"), cell(MODIFIED)],
            ..Row::new(id.into(), name.unwrap_or("Participant".into()), cell("Grade"))
        });
    }
    let header = ["Identifier", "Full name", MODIFIED, "Grade"].map(String::from).into();
    Ok(Some(Roster { head: vec![header], rows, maximum, has_ids_of_files: true }))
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

    let mut rows = Vec::new();
    for row in &table.rows {
        let cell = |names: &[&str]| row.get(table.column(names)).to_string();
        let [first, last, email] = needed.map(cell);
        ensure!(!email.is_empty(), "line {} has no {EMAIL}", row.line);
        let name = format!("{first} {last}");
        rows.push(Row {
            aliases: vec![cell(&["ID number"]), cell(&["Username"])],
            cells: vec![first, last, email.clone()],
            ..Row::new(email, name, row.get(grade).into())
        });
    }
    let header = ["First name", "Last name", EMAIL, &table.header[grade]].map(String::from).into();
    Ok(Some(Roster { head: vec![header], rows, maximum: None, has_ids_of_files: false }))
}

/// `Homework 1` for `Assignment: Homework 1 (Real)`.
fn title(header: &str) -> &str {
    let Some(item) = header.strip_suffix(" (Real)").filter(|it| !it.ends_with(" total")) else {
        return header;
    };
    item.split_once(": ").map_or(item, |(_kind, title)| title)
}
