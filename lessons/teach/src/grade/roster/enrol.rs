//! Which rows of the roster a submission is for.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use super::{Roster, Row};
use crate::grade::people::People;
use crate::grade::work::class::{Class, Student};
use crate::grade::work::label::{self, Label};
use crate::grade::work::names::squashed;

impl Roster {
    /// Makes the class one student for each row, in the rows' order, and then those who have no row.
    pub fn enrol(&self, class: &mut Class, keeps_seeds: bool) -> Result<()> {
        let mut students: Vec<Student> = self.rows.iter().map(Row::student).collect();
        let (people, mut strangers) = (People::of(&students), Vec::new());
        // The ID in the names of each row's files.
        let mut labels = vec![None; students.len()];
        for mut found in std::mem::take(&mut class.students) {
            let rows = self.rows_of(&found, &people)?;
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

    /// More than one only for a group's work.
    fn rows_of(&self, student: &Student, people: &People) -> Result<Vec<usize>> {
        let label = student.files.iter().find_map(|item| Label::of(&item.name));
        let name = label.as_ref().map_or(&*student.name, |label| label.student);
        // Moodle names a group's folder by the group's number, which may also be a participant's.
        if let Some(group) = self.group_called(name)? {
            return Ok(self.rows_where(|row| row.group == group));
        }
        if let Some(label) = label.as_ref().filter(|it| self.ids_of == Some(it.platform)) {
            // Among groups, the number is a participant's only if their name is there too.
            let is_theirs =
                |row: &Row| row.group.is_empty() || squashed(name).ends_with(&squashed(&row.name));
            return Ok(self.rows_where(|row| row.id == label.id && is_theirs(row)));
        }
        let rows = people.called(name);
        if let [one, other, ..] = rows[..] {
            let [one, other] = [one, other].map(|at| self.rows[at].title());
            bail!(
                "{:?} could be {one:?} or {other:?}; give that work the ID as its name",
                student.name
            );
        }
        Ok(rows)
    }

    /// By Moodle's own rule, or else as a person may have typed it.
    fn group_called(&self, name: &str) -> Result<Option<&str>> {
        let groups = self.rows.iter().map(|row| &*row.group).filter(|group| !group.is_empty());
        let groups = BTreeSet::from_iter(groups);
        // In a group's name Moodle first writes these as HTML does.
        let escaped = |it: &str| it.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let by_moodle = |group: &str| {
            [group, &escaped(group)]
                .iter()
                .any(|it| label::as_moodle_cleans(it).trim() == name.trim())
        };
        let by_hand = |group: &str| squashed(group) == squashed(name);
        for fits in [&by_moodle as &dyn Fn(&str) -> bool, &by_hand] {
            match Vec::from_iter(groups.iter().filter(|group| fits(group)))[..] {
                [] => {}
                [group] => return Ok(Some(group)),
                [one, other, ..] => bail!("{name:?} could be the group {one:?} or {other:?}"),
            }
        }
        Ok(None)
    }

    fn rows_where(&self, fits: impl Fn(&Row) -> bool) -> Vec<usize> {
        (0..self.rows.len()).filter(|&at| fits(&self.rows[at])).collect()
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
