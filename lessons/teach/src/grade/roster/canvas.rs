//! Canvas's gradebook export. Its import needs the students' columns in their order, up to
//! `Section`, and finds a student by `ID` and an assignment by the number after its title.

use anyhow::{Context, Result, ensure};

use super::table::{Cells, Table, before};
use super::{Roster, Row};
use crate::grade::sheet::as_text;
use crate::grade::work::label::Platform;

pub const STUDENT_COLUMNS: [&str; 9] = [
    "Student",
    "LastName",
    "FirstName",
    "ID",
    "SIS User ID",
    "SIS Login ID",
    "Integration ID",
    "Root Account",
    "Section",
];
/// The import finds no student by these while the row has an ID.
const FOR_PEOPLE: [&str; 4] = ["Student", "LastName", "FirstName", "Section"];
const POINTS_POSSIBLE: &str = "Points Possible";

pub fn read(text: &str, assignment: Option<&str>) -> Result<Option<Roster>> {
    let needed: [&[&str]; 3] = [&["Student", "LastName"], &["ID"], &["Section"]];
    let Some(table) = Table::find(text, &needed)? else { return Ok(None) };
    let column = |name: &str| table.column(&[name]);
    let columns = 0..table.header.len();
    let columns: Vec<_> =
        columns.filter(|&at| title(&table.header[at]) != table.header[at]).collect();
    let grade = table.assignment(&columns, title, assignment)?;
    let (mut header, kept): (Vec<String>, Vec<usize>) =
        STUDENT_COLUMNS.iter().filter_map(|name| Some((name.to_string(), column(name)?))).unzip();
    header.push(table.header[grade].clone());

    let is_of_points = |row: &Cells| {
        before(row.get(kept[0]), POINTS_POSSIBLE).is_some() && row.get(column("ID")).is_empty()
    };
    let of_points = table.rows.iter().find(|row| is_of_points(row));
    let possible =
        of_points.with_context(|| format!("it has no row of {POINTS_POSSIBLE}"))?.get(grade);
    let notation = table.notation(&Vec::from_iter(columns[0]..table.header.len()));
    // An assignment need not have any.
    let maximum = notation.read(possible).context(POINTS_POSSIBLE)?;
    ensure!(
        maximum.is_some() || possible.is_empty(),
        "{POINTS_POSSIBLE} is {possible:?}, not a number"
    );

    let mut rows = Vec::new();
    // A row that says "Manual Posting" has no student.
    let has_student = |row: &&Cells| kept.iter().any(|&column| !row.get(column).is_empty());
    for row in table.rows.iter().filter(|row| !is_of_points(row)).filter(has_student) {
        let (cell, line) = (|name| unquoted(row.get(column(name))).to_string(), row.line);
        let id = cell("ID");
        ensure!(id.parse::<u64>().is_ok(), "the ID {id:?} on line {line} is not a whole number");
        let name = match column("Student") {
            Some(_) => cell("Student"),
            None => format!("{}, {}", cell("LastName"), cell("FirstName")),
        };
        let earlier = row.get(grade).to_string();
        let copy = |(name, &at): (&String, &usize)| match unquoted(row.get(at)) {
            text if FOR_PEOPLE.contains(&name.as_str()) => as_text(text),
            key => key.into(),
        };
        rows.push(Row {
            aliases: vec![cell("SIS User ID"), cell("SIS Login ID")],
            cells: header.iter().zip(&kept).map(copy).collect(),
            // The student is excused, or was not given the assignment.
            is_exempt: ["EX", "N/A"].iter().any(|word| earlier.eq_ignore_ascii_case(word)),
            ..Row::new(id, name, earlier)
        });
    }
    let mut points = vec![String::new(); header.len()];
    (points[0], points[kept.len()]) =
        (format!("    {POINTS_POSSIBLE}"), maximum.map(|it| it.to_string()).unwrap_or_default());
    let maximum = maximum.filter(|&points| points > 0.0);
    Ok(Some(Roster {
        head: vec![header, points],
        grade: kept.len(),
        rows,
        maximum,
        notation,
        ids_of: Some(Platform::Canvas),
    }))
}

/// `Homework 1` for `Homework 1 (4321)`.
fn title(header: &str) -> &str {
    let split = header.strip_suffix(')').and_then(|header| header.rsplit_once(" ("));
    let is_assignment = |(title, id): &(&str, &str)| {
        // A total has the name of a grading period after it, which may be a year.
        let is_total = ["Current", "Final", "Override"].iter().any(|kind| {
            ["Score", "Points", "Grade"]
                .iter()
                .any(|it| before(title, &format!("{kind} {it}")).is_some())
        });
        id.parse::<u64>().is_ok() && !is_total
    };
    split.filter(is_assignment).map_or(header, |(title, _)| title)
}

/// Canvas writes a name that starts with `=` as the formula `="NAME"`.
fn unquoted(cell: &str) -> &str {
    cell.strip_prefix("=\"").and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell)
}
