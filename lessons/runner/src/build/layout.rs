//! The sources of one program: an answer, its check, and what of the lesson those two need.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Answer;
use crate::libraries::Sources;
use crate::toolchain::DYLIB;
use crate::{course::Lesson, files};

/// The lesson's largest module, which an answer seldom uses.
const SCENARIO: &str = "scenario";

pub(super) struct Layout<'a> {
    answer: Answer<'a>,
    /// The lesson's files, by their paths from its `src/`.
    own: Sources,
    /// The answer and the other exercises that it uses, by name.
    exercises: BTreeMap<String, String>,
    has_scenario: bool,
    traces: bool,
}

impl<'a> Layout<'a> {
    pub fn new(answer: Answer<'a>, traces: bool) -> Result<Layout<'a>> {
        let mut own = answer.lesson.sources()?;
        // `checks/mod.rs` declares every check, and the others would need their exercises.
        let others =
            answer.lesson.manifest.exercises.iter().filter(|it| it.name != answer.exercise);
        for name in others.map(|other| &other.name) {
            let names = [format!("checks/{name}.rs"), format!("checks/{name}/mod.rs")];
            own.iter_mut().filter(|it| names.contains(it.0)).for_each(|(_, text)| text.clear());
        }
        let exercises = BTreeMap::from([(answer.exercise.into(), answer.text.into())]);
        Ok(Layout { answer, own, exercises, has_scenario: false, traces })
    }

    pub fn lesson(&self) -> &Lesson {
        self.answer.lesson
    }

    /// The paths are those of a checkout, because messages show them.
    pub fn path_of(&self, name: &str) -> String {
        format!("lessons/{}/src/{name}", self.lesson().name)
    }

    pub fn is_an_exercise(&self, path: &str) -> bool {
        files::with_slashes(path).starts_with(&self.path_of("exercises/"))
    }

    /// Whether the learner's files have this anywhere. No macro can make up a name, so they use
    /// nothing that they do not spell.
    pub fn spells(&self, name: &str) -> bool {
        self.exercises.values().any(|text| text.contains(name))
    }

    /// Adds the modules among the names that the compiler missed, and says whether there were any.
    /// Only the learner's files may ask for another exercise, as a check must judge its own alone.
    pub fn add<'n>(&mut self, missed: impl Iterator<Item = (&'n str, &'n str)>) -> bool {
        let before = (self.has_scenario, self.exercises.len());
        for (file, name) in missed {
            self.has_scenario |= name == SCENARIO;
            let is_listed = self.lesson().manifest.exercises.iter().any(|it| it.name == name);
            if is_listed && self.is_an_exercise(file) && !self.exercises.contains_key(name) {
                self.exercises.extend((self.answer.sibling)(name).map(|text| (name.into(), text)));
            }
        }
        before != (self.has_scenario, self.exercises.len())
    }

    pub fn sources(&self) -> Sources {
        let mut all = self.own.clone();
        for (name, text) in &self.exercises {
            all.insert(format!("exercises/{name}.rs"), text.clone().into());
        }
        all.insert("main.rs".into(), self.main().into());
        all.into_iter().map(|(name, bytes)| (self.path_of(&name), bytes)).collect()
    }

    fn main(&self) -> String {
        let modules = self.own.keys().filter_map(|it| it.strip_suffix(".rs"));
        let modules = modules.map(|path| path.trim_end_matches("/mod")).filter(|name| {
            !name.contains(['/', ' ', '-', '.']) && (*name != SCENARIO || self.has_scenario)
        });
        let modules: String = modules.map(|name| format!("mod {name};\n")).collect();
        let exercises: String = self.exercises.keys().map(|it| format!("pub mod {it}; ")).collect();
        let dylib = DYLIB.map(|name| format!("use ::{} as _;", name.replace('-', "_")));
        let (number, name) =
            (self.lesson().name.trim_start_matches("lesson"), self.answer.exercise);
        let call = if self.traces { "main()".into() } else { format!("give_verdict({name:?})") };
        format!(
            "{modules}mod exercises {{ {exercises}}}\n{}\n\
             const LESSON: ::vramlings_harness::Lesson = \
                 ::vramlings_harness::Lesson::new({number:?}, &[], &[({name:?}, checks::{name}::check)]);\n\
             fn main() -> ::std::process::ExitCode {{ LESSON.{call} }}\n",
            dylib.unwrap_or_default()
        )
    }
}
