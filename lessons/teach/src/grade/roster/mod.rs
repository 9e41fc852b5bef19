//! The class as a learning platform lists it, and the file of grades that the platform imports.

mod canvas;
mod enrol;
mod moodle;
mod numbers;
mod table;
mod upload;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use vramlings_runner::{files, text};

use self::numbers::Notation;
use super::work::label::Platform;

pub use self::upload::is_an_upload;

/// How the files of Excel, Numbers and LibreOffice start, and those of Excel before 2007.
const WORKBOOKS: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];
const MAX_MIB: u64 = 32;

pub struct Roster {
    /// The rows of the file to import that are above the students.
    head: Vec<Vec<String>>,
    /// The grade's column in that file.
    grade: usize,
    rows: Vec<Row>,
    /// What the platform gives for full marks, where it says so.
    maximum: Option<f64>,
    notation: Notation,
    /// The platform that puts these IDs in the names of files, if one does.
    ids_of: Option<Platform>,
}

#[derive(Default)]
struct Row {
    id: String,
    name: String,
    /// Such as a login, by which an instructor may have named a folder.
    aliases: Vec<String>,
    /// Empty for a student who works alone.
    group: String,
    /// The grade that the platform has now.
    earlier: String,
    /// Whether that must stay.
    is_exempt: bool,
    notes: Vec<String>,
    /// Its cells in the file to import, without the grade.
    cells: Vec<String>,
}

impl Row {
    fn new(id: String, name: String, earlier: String) -> Row {
        Row { id, name, earlier, ..Row::default() }
    }

    fn title(&self) -> String {
        format!("{} ({})", self.name, self.id)
    }
}

impl Roster {
    pub fn read(path: &Path, assignment: Option<&str>) -> Result<Roster> {
        let is_large = path.metadata().is_ok_and(|file| file.len() > MAX_MIB << 20);
        ensure!(!is_large, "{} is larger than the limit of {MAX_MIB} MiB", path.display());
        let bytes = files::read(path)?;
        ensure!(
            !WORKBOOKS.iter().any(|start| bytes.starts_with(start)),
            "the roster {} is a workbook or an archive; export or save it as CSV",
            path.display()
        );
        let roster = text::decode(&bytes).and_then(|text| Roster::parse(&text, assignment));
        roster.with_context(|| format!("cannot use the roster {}", path.display()))
    }

    fn parse(text: &str, assignment: Option<&str>) -> Result<Roster> {
        let roster = canvas::read(text, assignment).transpose();
        let roster = roster.or_else(|| moodle::worksheet(text).transpose());
        let roster = roster.or_else(|| moodle::gradebook(text, assignment).transpose()).context(
            "it is not a CSV file with the English headings of Canvas's gradebook (Student, ID, \
             Section), of Moodle's grading worksheet (Identifier, Grade, Last modified (grade)) or \
             of Moodle's gradebook (First name, Last name, Email address)",
        )??;
        ensure!(!roster.rows.is_empty(), "it lists no student");
        let mut ids = BTreeSet::new();
        for Row { id, .. } in &roster.rows {
            ensure!(ids.insert(id), "it lists the ID {id:?} twice");
        }
        Ok(roster)
    }

    /// Each student's name by their ID, if the roster is from Canvas.
    pub fn canvas_names(&self) -> HashMap<&str, &str> {
        let rows = self.rows.iter().filter(|_| self.ids_of == Some(Platform::Canvas));
        rows.map(|row| (&*row.id, &*row.name)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CANVAS: &str = "\
Student,ID,SIS Login ID,Section,Quiz (7),Lab 1 (8),Current Score (2027)
,,,,Manual Posting,,
    Points Possible,,,,5.00,\"1,000.00\",(read only)
\"Lopez, Ana\",12,alopez,A,4.00,,80
";

    fn refusal(text: &str, assignment: Option<&str>) -> String {
        Roster::parse(text, assignment).err().unwrap().to_string()
    }

    #[test]
    fn an_export_reads_the_same_after_a_spreadsheet_has_saved_it() {
        let with_semicolons = "Our class;;\nSTUDENT;ID;Section;Lab 1 (8);\n\
                               Points Possible;;;1.000,00\n;;;\nLopez, Ana; 12 ;A;;\n";
        for text in [CANVAS, with_semicolons] {
            let roster = Roster::parse(text, Some("lab 1")).unwrap();
            assert_eq!(roster.maximum, Some(1000.0));
            assert_eq!(roster.head[0][..2], ["Student", "ID"]);
            assert_eq!(roster.rows.iter().map(Row::title).collect::<Vec<_>>(), ["Lopez, Ana (12)"]);
        }
    }

    #[test]
    fn headings_are_read_in_any_case() {
        let worksheet = "Identifier,Full name,Grade,Maximum Grade,Last modified (grade)\n\
                         Participant 1,Ana,,20,-";
        let gradebook = "First name,Last name,Email address,Assignment: Übung (Real),\
                         Course total (Real)\nAna,Ash,a@example.edu,-,-";
        for (text, assignment, maximum) in [
            (CANVAS, Some("Lab 1"), Some(1000.0)),
            (&CANVAS.replace("Quiz (7)", "Notes"), None, Some(1000.0)),
            (worksheet, None, Some(20.0)),
            (gradebook, None, None),
            (gradebook, Some("Übung"), None),
        ] {
            for text in [text.to_uppercase(), text.to_lowercase()] {
                let roster = Roster::parse(&text, assignment).unwrap();
                assert_eq!((roster.maximum, roster.rows.len()), (maximum, 1), "{text}");
            }
        }
    }

    #[test]
    fn a_maximum_of_1_000_is_a_thousand_or_is_asked_about() {
        let text = CANVAS.replace("1,000.00", "1,000");
        assert_eq!(Roster::parse(&text, Some("Lab 1")).unwrap().maximum, Some(1000.0));
        let error = Roster::parse(&text.replace(".00", ""), Some("Lab 1")).err().unwrap();
        assert!(format!("{error:#}").starts_with("Points Possible: \"1,000\" could be 1000 or 1"));
    }

    #[test]
    fn each_fault_is_named() {
        let lab = Some("Lab 1");
        assert!(refusal(CANVAS, None).ends_with(r#"one of ["Quiz (7)", "Lab 1 (8)"]"#));
        assert!(refusal(CANVAS, Some("Lab 2")).contains("--assignment must name"));
        assert!(refusal(&CANVAS.replace(",12,", ",1.2E+1,"), lab).contains("on line 4"));
        assert!(refusal(&format!("{CANVAS}Bo,12,,A\n"), lab).contains("twice"));
        assert!(refusal(&format!("{CANVAS}Li, Bo,13,,A,,,0\n"), lab).contains("more cells"));
        assert!(refusal("name,grade\nana,1\n", lab).contains("English headings"));
        let by_scale = "Identifier,Grade,Scale,Last modified (grade)\nParticipant 1,,Pass,-\n";
        assert!(refusal(by_scale, None).contains("graded in points"));
    }
}
