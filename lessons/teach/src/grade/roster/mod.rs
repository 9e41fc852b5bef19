//! The class as a learning platform lists it, and the file of grades that the platform imports.

mod canvas;
mod moodle;
mod table;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use deunicode::deunicode;
use vramlings_runner::{files, text};

use super::report::Report;
use super::sheet;
use super::work::class::{Class, Student};
use super::work::label::Label;
use super::work::names::words;

const MAX_MIB: u64 = 32;

pub struct Roster {
    /// The rows of the file to import that are above the students. The grade's column is the last.
    head: Vec<Vec<String>>,
    rows: Vec<Row>,
    /// What the platform gives for full marks, where it says so.
    maximum: Option<f64>,
    /// Whether the IDs are those that the platform puts in the names of files.
    has_ids_of_files: bool,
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

/// The same for `Lopez, Ana`, `Ana Lopez` and `ana.lopez`.
fn key(name: &str) -> Vec<String> {
    let mut words: Vec<String> = words(name).collect();
    words.sort();
    words
}

impl Roster {
    pub fn read(path: &Path, assignment: Option<&str>) -> Result<Roster> {
        let is_large = path.metadata().is_ok_and(|file| file.len() > MAX_MIB << 20);
        ensure!(!is_large, "{} is larger than the limit of {MAX_MIB} MiB", path.display());
        let bytes = files::read(path)?;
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

    /// Makes the class one student for each row, in the rows' order, and then those who have no row.
    pub fn enrol(&self, class: &mut Class, keeps_seeds: bool) -> Result<()> {
        let mut students: Vec<Student> = self.rows.iter().map(Row::student).collect();
        let (index, mut strangers) = (Index::of(self), Vec::new());
        // The ID in the names of each row's files.
        let mut labels = vec![None; students.len()];
        for mut found in std::mem::take(&mut class.students) {
            let rows = index.rows_of(&found)?;
            for &at in &rows {
                let student = &mut students[at];
                if let Some(id) = &found.id {
                    let is_one_person = labels[at].get_or_insert(id.clone()) == id;
                    ensure!(
                        is_one_person,
                        "two students' work fits {:?} of the roster",
                        student.name
                    );
                }
                if keeps_seeds && student.files.is_empty() {
                    student.seed_source = found.seed_source.clone();
                }
                student.aliases.push(found.name.clone());
                student.files.extend(found.files.iter().cloned());
                student.notes.extend(found.notes.iter().cloned());
            }
            if rows.is_empty() {
                class.notes.push(format!("{} is not on the roster, so gets no grade.", found.name));
                found.notes.push("This student is not on the roster.".into());
                strangers.push(found);
            }
        }
        ensure!(
            students.iter().any(|student| !student.files.is_empty()),
            "nobody who handed in work is on the roster; is it of another course or assignment?"
        );
        for student in students.iter_mut().filter(|student| student.files.is_empty()) {
            student.notes.push("Nothing was handed in.".into());
        }
        class.students = students.into_iter().chain(strangers).collect();
        Ok(())
    }

    /// The file to import. `reports` are of an enrolled class, and get a note where a grade that the
    /// platform has is kept or lowered.
    pub fn fill_in(&self, reports: &mut [Report]) -> Result<Vec<u8>> {
        let mut rows = self.head.clone();
        for (row, report) in self.rows.iter().zip(reports) {
            let (points, earlier) = (self.scaled(report), &row.earlier);
            if row.is_exempt {
                report.note(&format!("The roster has {earlier} for this student, which is kept."));
            } else if table::number(earlier).is_some_and(|earlier| earlier > points) {
                report.note(&format!("The import lowers the grade from {earlier} to {points}."));
            }
            let grade = if row.is_exempt { earlier.clone() } else { points.to_string() };
            rows.push(row.cells.iter().cloned().chain([grade]).collect());
        }
        sheet::write(rows)
    }

    /// Both platforms keep two decimals.
    fn scaled(&self, report: &Report) -> f64 {
        let (score, max_score) = (report.score as f64, report.max_score.max(1) as f64);
        self.maximum.map_or(score, |maximum| (100.0 * maximum * score / max_score).round() / 100.0)
    }

    /// What the instructor should know before the import, in words that follow "It".
    pub fn describe(&self, max_score: u64) -> String {
        let column = self.head[0].last().map_or("", String::as_str);
        match self.maximum.filter(|&maximum| maximum != max_score as f64) {
            Some(maximum) => {
                format!("fills in {column:?}, with {max_score} points scaled to {maximum}")
            }
            None => format!("fills in {column:?}, out of {max_score} points"),
        }
    }
}

impl Row {
    fn student(&self) -> Student {
        Student {
            name: self.title(),
            id: Some(self.id.clone()),
            seed_source: self.id.clone(),
            aliases: self.aliases.iter().chain([&self.name]).cloned().collect(),
            files: Vec::new(),
            notes: self.notes.clone(),
        }
    }
}

/// The rows, by all that a student's files may be named after.
struct Index<'a> {
    roster: &'a Roster,
    by_id: HashMap<&'a str, usize>,
    by_name: HashMap<Vec<String>, BTreeSet<usize>>,
    by_group: HashMap<String, Vec<usize>>,
}

impl Index<'_> {
    fn of(roster: &Roster) -> Index<'_> {
        let (by_id, by_name, by_group) = Default::default();
        let mut index = Index { roster, by_id, by_name, by_group };
        for (at, row) in roster.rows.iter().enumerate() {
            index.by_id.insert(&row.id, at);
            let title = row.title();
            let names = row.aliases.iter().chain([&row.id, &row.name, &title]);
            let names = names.flat_map(|name| [name, name.split('@').next().unwrap_or(name)]);
            let keys = names.flat_map(|name| [key(name), key(&deunicode(name))]);
            for key in keys.filter(|key| !key.is_empty()) {
                index.by_name.entry(key).or_default().insert(at);
            }
            if !row.group.is_empty() {
                index.by_group.entry(words(&row.group).collect()).or_default().push(at);
            }
        }
        index
    }

    /// More than one only for a group's work.
    fn rows_of(&self, student: &Student) -> Result<Vec<usize>> {
        let label = student.files.iter().find_map(|item| Label::of(&item.name));
        let name = label.as_ref().map_or(&*student.name, |label| label.student);
        // Moodle names a group's folder by the group's number, which may also be a participant's.
        if let Some(rows) = self.by_group.get(&words(name).collect::<String>()) {
            return Ok(rows.clone());
        }
        if let Some(label) = label.as_ref().filter(|_| self.roster.has_ids_of_files) {
            return Ok(self.by_id.get(label.id).copied().into_iter().collect());
        }
        // A folder's name may lack the accents, or have them as separate characters, as on macOS.
        let rows =
            self.by_name.get(&key(name)).or_else(|| self.by_name.get(&key(&deunicode(name))));
        let rows = Vec::from_iter(rows.into_iter().flatten().copied());
        if let [one, other, ..] = rows[..] {
            let [one, other] = [one, other].map(|at| self.roster.rows[at].title());
            bail!(
                "{:?} could be {one:?} or {other:?}; give that work the ID as its name",
                student.name
            );
        }
        Ok(rows)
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
    fn a_folder_is_matched_by_any_name_that_fits_one_student() {
        let more = "\"Müller, Zoë\",13,zm@example.edu,A\n\"Li, Bo\",14,,A\n\"Li, Bo\",15,,A\n";
        let roster = Roster::parse(&format!("{CANVAS}{more}"), Some("Lab 1")).unwrap();
        let rows = |name: &str| {
            Index::of(&roster).rows_of(&Student { name: name.into(), ..Student::default() })
        };
        for name in ["13", "zm", "Zoë Müller", "Zoe\u{308} Mu\u{308}ller", "zoe.muller"] {
            assert_eq!(rows(name).unwrap(), [1], "{name}");
        }
        assert!(rows("Zoë").unwrap().is_empty());
        assert!(rows("Bo Li").unwrap_err().to_string().contains("could be"));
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
