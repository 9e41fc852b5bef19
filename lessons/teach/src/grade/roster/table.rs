//! A platform's export as a table, also after a spreadsheet has saved it again.

use anyhow::{Context, Result, ensure};

use super::numbers::Notation;

/// A spreadsheet may have put a title above the header.
const MAX_ROWS_ABOVE: usize = 10;

pub struct Table {
    pub header: Vec<String>,
    /// Each is as long as the header, and none is empty.
    pub rows: Vec<Cells>,
}

pub struct Cells {
    pub line: u64,
    cells: Vec<String>,
}

impl Cells {
    /// Empty for a column that the table lacks.
    pub fn get(&self, column: impl Into<Option<usize>>) -> &str {
        column.into().map_or("", |column| &self.cells[column])
    }
}

impl Table {
    /// The table whose header has a column for each of `needed`, if the text has one. Both
    /// platforms let the user choose the separator.
    pub fn find(text: &str, needed: &[&[&str]]) -> Result<Option<Table>> {
        for separator in [b',', b';', b'\t'] {
            let mut builder = csv::ReaderBuilder::new();
            builder.has_headers(false).flexible(true).delimiter(separator).trim(csv::Trim::All);
            let mut records = builder.from_reader(text.as_bytes()).into_records();
            let of_header = |record: csv::StringRecord| Table {
                header: record.iter().map(Into::into).collect(),
                rows: Vec::new(),
            };
            let mut tables = records.by_ref().take(MAX_ROWS_ABOVE).flatten().map(of_header);
            let fits = |table: &Table| needed.iter().all(|names| table.column(names).is_some());
            let Some(mut table) = tables.find(fits) else { continue };
            for record in records {
                table.add(&record?)?;
            }
            return Ok(Some(table));
        }
        Ok(None)
    }

    fn add(&mut self, record: &csv::StringRecord) -> Result<()> {
        let (line, width) = (record.position().map_or(0, csv::Position::line), self.header.len());
        ensure!(
            record.iter().skip(width).all(str::is_empty),
            "line {line} has more cells than the header"
        );
        let mut cells: Vec<String> = record.iter().map(Into::into).collect();
        cells.resize(width, String::new());
        if cells.iter().any(|cell| !cell.is_empty()) {
            self.rows.push(Cells { line, cells });
        }
        Ok(())
    }

    /// How the points in these columns are written.
    pub fn notation(&self, columns: &[usize]) -> Notation {
        Notation::of(self.rows.iter().flat_map(|row| columns.iter().map(|&at| row.get(at))))
    }

    /// The column with one of these names.
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        self.header.iter().position(|it| names.iter().any(|name| it.eq_ignore_ascii_case(name)))
    }

    /// Which of the `columns` is the assignment's. `title` gives a column's name without what the
    /// platform adds to it.
    pub fn assignment(
        &self,
        columns: &[usize],
        title: fn(&str) -> &str,
        wanted: Option<&str>,
    ) -> Result<usize> {
        let fits = |column: &&usize| {
            let header = &self.header[**column];
            wanted.is_none_or(|it| {
                [header, title(header)]
                    .iter()
                    .any(|name| name.to_lowercase() == it.trim().to_lowercase())
            })
        };
        let fitting: Vec<_> = columns.iter().filter(fits).collect();
        let names: Vec<_> = columns.iter().map(|column| &self.header[*column]).collect();
        ensure!(
            !names.is_empty(),
            "it has no column for any assignment; make one, and export again"
        );
        let only = fitting.first().filter(|_| fitting.len() == 1);
        only.map(|column| **column)
            .with_context(|| format!("--assignment must name one of {names:?}"))
    }
}

/// What is before `ending`, which may be in any case.
pub fn before<'a>(text: &'a str, ending: &str) -> Option<&'a str> {
    let (start, end) = text.split_at_checked(text.len().checked_sub(ending.len())?)?;
    end.eq_ignore_ascii_case(ending).then_some(start)
}
