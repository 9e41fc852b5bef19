//! Which of the course's exercises are graded, and what each is worth.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use vramlings_runner::course::{self, Course, Lesson};
use vramlings_runner::manifest::Manifest;
use vramlings_runner::starters::{self, Starters};

pub struct Assignment {
    /// Those that have a graded exercise.
    pub lessons: Vec<Lesson>,
    /// The graded ones, in the course's order.
    pub exercises: Vec<Exercise>,
    /// The files of those lessons as they were handed out, where `verify` has recorded them. Also
    /// those of any other lesson that has an exercise of the same name as a graded one.
    pub starters: BTreeMap<Name, String>,
    /// Every exercise of the course, graded or not.
    pub catalog: Catalog,
}

pub struct Exercise {
    /// An index into the assignment's lessons.
    pub lesson: usize,
    pub name: Name,
    pub points: u64,
}

/// Shown as `lesson01/gallery`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub lesson: String,
    pub exercise: String,
}

impl Name {
    /// Another exercise of its lesson.
    pub fn beside(&self, exercise: &str) -> Name {
        Name { lesson: self.lesson.clone(), exercise: exercise.into() }
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.lesson, self.exercise)
    }
}

pub struct Catalog(pub Vec<Name>);

impl Catalog {
    /// A lesson that is not graded may be a draft, so a fault in its manifest is no error here.
    fn of(course: &Course) -> Result<Catalog> {
        let mut names = Vec::new();
        for folder in course::entries(&course.root.join("lessons"))? {
            let Ok(manifest) = Manifest::read(&folder.join("lesson.yaml")) else { continue };
            let name = |exercise| Name { lesson: course::stem(&folder), exercise };
            names.extend(manifest.exercises.into_iter().map(|exercise| name(exercise.name)));
        }
        Ok(Catalog(names))
    }

    /// `wanted` is such as `lesson01/gallery`, `01/gallery` or `gallery`.
    pub fn find(&self, wanted: &str) -> Result<&Name> {
        let (lesson, exercise) = wanted.trim().rsplit_once('/').unwrap_or(("", wanted.trim()));
        let in_full = format!("lesson{:0>2}", lesson.trim_start_matches("lesson"));
        let fits = |name: &&Name| {
            name.exercise == exercise && (lesson.is_empty() || name.lesson == in_full)
        };
        match self.0.iter().filter(fits).collect::<Vec<_>>()[..] {
            [name] => Ok(name),
            [] => bail!("there is no exercise {wanted:?}; `vramlings list` names them"),
            [one, other, ..] => bail!("{wanted} could be {one} or {other}; give its lesson too"),
        }
    }
}

impl Assignment {
    /// Every one of `exercises`, and all of each of `lessons` in which none of them is. With
    /// neither, the whole course.
    pub fn choose(course: &Course, lessons: &[String], exercises: &[String]) -> Result<Assignment> {
        let catalog = Catalog::of(course)?;
        let chosen = exercises.iter().map(|wanted| catalog.find(wanted));
        let chosen = chosen.collect::<Result<BTreeSet<_>>>()?;
        let wanted = lessons.iter().chain(chosen.iter().map(|name| &name.lesson));
        let lessons = course.lessons(&wanted.cloned().collect::<Vec<_>>())?;

        let (mut exercises, mut starters) = (Vec::new(), BTreeMap::new());
        for (index, lesson) in lessons.iter().enumerate() {
            let named = |exercise| Name { lesson: lesson.name.clone(), exercise };
            let is_whole = chosen.iter().all(|name| name.lesson != lesson.name);
            for exercise in &lesson.manifest.exercises {
                let name = named(exercise.name.clone());
                if is_whole || chosen.contains(&name) {
                    exercises.push(Exercise {
                        lesson: index,
                        name,
                        points: exercise.points.into(),
                    });
                }
            }
            if lesson.folder.join(starters::FILE).exists() {
                let recorded = Starters::read(lesson)?.exercises;
                starters.extend(recorded.into_iter().map(|(name, text)| (named(name), text)));
            }
        }
        for name in &catalog.0 {
            let is_namesake = exercises.iter().any(|it| it.name.exercise == name.exercise);
            if is_namesake && !starters.contains_key(name) {
                let lesson = course.lessons(std::slice::from_ref(&name.lesson));
                let recorded = lesson.and_then(|it| Starters::read(&it[0])).ok();
                let text = recorded.and_then(|mut it| it.exercises.remove(&name.exercise));
                starters.extend(text.map(|text| (name.clone(), text)));
            }
        }
        Ok(Assignment { lessons, exercises, starters, catalog })
    }

    pub fn has(&self, name: &Name) -> bool {
        self.exercises.iter().any(|exercise| exercise.name == *name)
    }

    pub fn max_score(&self) -> u64 {
        self.exercises.iter().map(|exercise| exercise.points).sum()
    }
}
