//! Writing CSV files in which text stays text.

use anyhow::Result;

/// What a formula starts with.
pub const SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// A cell that a student can choose must have been through [`as_text`].
pub fn write(rows: impl IntoIterator<Item = Vec<String>>) -> Result<Vec<u8>> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    for row in rows {
        csv.write_record(row)?;
    }
    Ok(csv.into_inner()?)
}

/// An apostrophe keeps a spreadsheet from reading a formula. In some languages a semicolon starts
/// a new cell, so what follows one is guarded too.
pub fn as_text(cell: &str) -> String {
    let guarded = |part: &str| {
        let start = part.trim_start_matches(|it: char| it.is_whitespace() || it == '"');
        if start.starts_with(SIGNS) { format!("'{part}") } else { part.into() }
    };
    let cell = super::report::one_line(cell);
    cell.split(';').map(guarded).collect::<Vec<_>>().join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_is_a_formula() {
        assert_eq!(as_text("=1+1"), "'=1+1");
        assert_eq!(as_text(" @SUM(A1);-2"), "' @SUM(A1);'-2");
        assert_eq!(as_text("Zoë Anne-Marie"), "Zoë Anne-Marie");
    }
}
