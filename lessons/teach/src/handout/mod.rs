//! The course without its solutions: as a repository for students, or as a Gradescope autograder.

mod book;
mod gradescope;
mod leaks;
mod selection;
mod workspace;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_yaml::Value;
use vramlings_install::hold_back::hold_back;
use vramlings_install::numbering::{self, is_private, lesson_of};
use vramlings_install::pack;
use vramlings_install::pages::{self, Tree};
use vramlings_runner::course::{Course, Lesson};
use vramlings_runner::starters::{self, Starters};
use vramlings_runner::workdir::Workdir;
use vramlings_runner::{files, outputs, print, text};

const WORKFLOW: &str = include_str!("../../templates/handout/workflow.yml");
const PREFACE: &str = include_str!("../../templates/handout/preface.md");
const MANIFEST: &str = "lesson.yaml";
/// A manifest needs two.
const NO_HINTS: [&str; 2] = ["An exam has no hints.", "The task is at the top of the file."];

/// The command's own tests hold answers, and what each wrong answer is told.
const WITHHELD: &[&str] = &["solutions/", "lessons/cli/tests/", ".ci/", ".github/"];

#[derive(clap::Args)]
pub struct Options {
    /// A new or empty folder, for the students' repository
    #[arg(required_unless_present = "gradescope")]
    dir: Option<PathBuf>,
    /// Write an autograder for Gradescope, as a zip file
    #[arg(long, value_name = "FILE")]
    gradescope: Option<PathBuf>,
    /// The lessons to hand out, such as 00,01. The others are held back [default: all but
    /// your own]
    #[arg(long, value_delimiter = ',')]
    lessons: Vec<String>,
    /// Those of them that the workflow or the autograder grades [default: all]
    #[arg(long, value_delimiter = ',', value_name = "LESSONS")]
    graded: Vec<String>,
    /// The autograder's seed. The students' repository never has it [default: a secret one, which
    /// the autograder draws]
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    terms: crate::grade::Terms,
    #[command(flatten)]
    timeout: gradescope::Timeout,
}

pub fn run(options: &Options) -> Result<bool> {
    let course = &Course::find()?;
    if let Some(file) = &options.gradescope {
        let mut inputs = pack::files(&course.root)?;
        // A zip among the course's files is an earlier autograder.
        inputs.retain(|path| path.extension().is_none_or(|extension| extension != "zip"));
        let inputs: Vec<PathBuf> = inputs.iter().map(|path| course.root.join(path)).collect();
        outputs::claim(&[file], &inputs.iter().map(PathBuf::as_path).collect::<Vec<_>>())?;
    }
    let all = course.lessons(&[])?;
    let names = options.lessons_to_hand_out(course, &all)?;
    let lessons = course.lessons(&names)?;
    let is_handed_out = |lesson: &Lesson| lessons.iter().any(|it| it.name == lesson.name);
    let mut arguments = String::new();
    let graded = if options.graded.is_empty() { &names } else { &options.graded };
    if !options.graded.is_empty() || !options.lessons.is_empty() {
        let graded = course.lessons(graded)?;
        if let Some(lesson) = graded.iter().find(|lesson| !is_handed_out(lesson)) {
            bail!("{} cannot be graded, because --lessons holds it back", lesson.name);
        }
        let names: Vec<String> = graded.into_iter().map(|lesson| lesson.name).collect();
        arguments += &format!(" --lessons {}", names.join(","));
    }
    arguments += &options.terms.arguments(course, graded)?;
    let held_back = all.iter().filter(|lesson| !is_handed_out(lesson));
    let held_back: Vec<String> = held_back.map(number).collect();
    let mut tree = for_students(course, &lessons, &held_back)?;
    if options.terms.exam {
        lessons.iter().try_for_each(|lesson| remove_hints(&mut tree, lesson))?;
    }
    leaks::ensure_none(&tree, &all)?;

    if let Some(file) = &options.gradescope {
        let seed = options.seed.map(|seed| format!(" --seed {seed}")).unwrap_or_default();
        let arguments = seed + &arguments;
        files::write(file, gradescope::autograder(&tree, &arguments, &options.timeout)?)?;
        print(&format!("Wrote {}. Upload it as the autograder.\n", file.display()));
    }
    if let Some(folder) = &options.dir {
        let workflow = WORKFLOW.replace(" ARGUMENTS", &arguments);
        tree.insert(".github/workflows/grade.yml".into(), workflow.into());
        tree.entry("README.md".into()).or_default().splice(..0, PREFACE.bytes());
        write(&tree, course, folder)?;
        print(&format!("Wrote {}. Make a new repository of it.\n", folder.display()));
        if options.seed.is_some() && options.gradescope.is_none() {
            eprintln!("note: --seed is not used, since students can read their workflow");
        }
    }
    Ok(true)
}

impl Options {
    /// A private lesson goes out only when it is named.
    fn lessons_to_hand_out(&self, course: &Course, all: &[Lesson]) -> Result<Vec<String>> {
        if !self.lessons.is_empty() {
            return Ok(self.lessons.clone());
        }
        let graded = self.graded.iter().map(|name| numbering::parse(name));
        let graded = graded.collect::<Result<Vec<_>>>()?;
        let is_wanted = |it: &String| graded.contains(it) || !is_private(&course.root, it);
        let (wanted, private): (Vec<_>, Vec<_>) = all.iter().map(number).partition(is_wanted);
        ensure!(!wanted.is_empty(), "every lesson is private; name those to hand out in --lessons");
        if !private.is_empty() {
            eprintln!("Held back, as they are private and not named: {}", private.join(", "));
        }
        Ok(wanted)
    }
}

fn number(lesson: &Lesson) -> String {
    lesson.name.replacen("lesson", "", 1)
}

/// The manifest's comments go too.
fn remove_hints(tree: &mut Tree, lesson: &Lesson) -> Result<()> {
    let mut manifest: Value = serde_yaml::from_str(&text::read(&lesson.folder.join(MANIFEST))?)?;
    for exercise in manifest["exercises"].as_sequence_mut().into_iter().flatten() {
        exercise["hints"] = NO_HINTS.to_vec().into();
    }
    let text = serde_yaml::to_string(&manifest)?;
    tree.insert(format!("lessons/{}/{MANIFEST}", lesson.name), text.into());
    Ok(())
}

fn for_students(course: &Course, lessons: &[Lesson], held_back: &[String]) -> Result<Tree> {
    let mut all = Tree::new();
    for path in pack::files(&course.root)? {
        let name = files::relative(&path, Path::new(""));
        let is_litter = name.split('/').skip(1).any(files::is_litter);
        if !is_litter {
            all.insert(name, files::read(&course.root.join(path))?);
        }
    }
    let (withheld, mut tree): (Tree, Tree) =
        all.into_iter().partition(|(name, _)| WITHHELD.iter().any(|start| name.starts_with(start)));
    let is_held = |name: &str| lesson_of(name).is_some_and(|it| held_back.iter().any(|n| n == it));
    let mut strays = selection::remove_strays(&mut tree);
    strays.retain(|name| !is_held(name));
    if !strays.is_empty() {
        eprintln!(
            "Left out, as no page or crate of the course uses them:\n  {}",
            strays.join("\n  ")
        );
    }
    // What only a held-back chapter shows must not be taken for shown.
    tree.retain(|name, _| !(pages::is_page(name) && is_held(name)));
    for lesson in lessons {
        let is_packed = tree.contains_key(&format!("lessons/{}/Cargo.toml", lesson.name));
        ensure!(is_packed, "{} is a symbolic link, or has no Cargo.toml", lesson.folder.display());
        add_starters(&mut tree, lesson)?;
    }
    book::remove_solutions(&mut tree, &withheld)?;

    hold_back(&mut tree, held_back)?;
    let target = if course.is_read_only() { std::env::temp_dir() } else { course.target()? };
    let scratch = Workdir::new(&target.join("vramlings-handout"))?;
    workspace::fit_to_the_crates(&mut tree, scratch.path())?;
    Ok(tree)
}

/// As `verify` last saw them, since the instructor may have worked on the exercises too.
fn add_starters(tree: &mut Tree, lesson: &Lesson) -> Result<()> {
    let has_record = lesson.folder.join(starters::FILE).exists();
    let mut recorded = if has_record { Starters::read(lesson)?.exercises } else { BTreeMap::new() };
    for exercise in &lesson.manifest.exercises {
        let file = format!("src/exercises/{}.rs", exercise.name);
        let starter = match recorded.remove(&exercise.name) {
            Some(starter) => starter,
            None => text::read(&lesson.folder.join(&file))?,
        };
        tree.insert(format!("lessons/{}/{file}", lesson.name), starter.into());
    }
    Ok(())
}

fn write(tree: &Tree, course: &Course, folder: &Path) -> Result<()> {
    let is_free = !folder.exists() || folder.read_dir().is_ok_and(|mut it| it.next().is_none());
    ensure!(is_free, "{} is not an empty folder", folder.display());
    for (name, bytes) in tree {
        files::write(&folder.join(name), bytes)?;
        // Only this is taken over, so that the handout of a read-only course can be edited.
        if files::is_executable(&course.root.join(name)) {
            files::make_executable(&folder.join(name))?;
        }
    }
    Ok(())
}
