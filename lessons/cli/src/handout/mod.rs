//! The course without its solutions: as a repository for students, or as a Gradescope autograder.

mod book;
mod gradescope;
mod leaks;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use toml::{Table, Value};

use crate::course::{Course, Lesson};
use crate::install::pack;
use crate::pages::Tree;
use crate::starters::{self, Starters};
use crate::{files, text};

const WORKFLOW: &str = include_str!("../../templates/handout/workflow.yml");
const PREFACE: &str = include_str!("../../templates/handout/preface.md");

/// The command's own tests hold answers, and what each wrong answer is told. A course that was
/// updated from release 0.1.0 may have its own lessons' messages in `tests/runner`.
const WITHHELD: &[&str] =
    &["solutions/", "lessons/cli/tests/", "tests/runner/", ".ci/", ".github/"];

#[derive(clap::Args)]
pub struct Options {
    /// A new or empty folder, for the students' repository
    #[arg(required_unless_present = "gradescope")]
    dir: Option<PathBuf>,
    /// Write an autograder for Gradescope, as a zip file
    #[arg(long, value_name = "FILE")]
    gradescope: Option<PathBuf>,
    /// The lessons that the workflow or the autograder grades, such as 00,01 [default: all]
    #[arg(long, value_delimiter = ',')]
    lessons: Vec<String>,
    /// The seed that they grade with
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    terms: crate::grade::Terms,
    #[command(flatten)]
    timeout: gradescope::Timeout,
}

pub fn run(course: &Course, options: &Options) -> Result<bool> {
    let mut arguments = format!("--seed {}", options.seed);
    if !options.lessons.is_empty() {
        let graded = course.lessons(&options.lessons)?.into_iter().map(|lesson| lesson.name);
        arguments += &format!(" --lessons {}", graded.collect::<Vec<_>>().join(","));
    }
    arguments += &options.terms.arguments(course, &options.lessons)?;
    let lessons = course.lessons(&[])?;
    let mut tree = without_solutions(course, &lessons)?;
    leaks::ensure_none(&tree, &lessons)?;

    if let Some(file) = &options.gradescope {
        files::write(file, gradescope::autograder(&tree, &arguments, &options.timeout)?)?;
        crate::print(&format!("Wrote {}. Upload it as the autograder.\n", file.display()));
    }
    if let Some(folder) = &options.dir {
        let workflow = WORKFLOW.replace("ARGUMENTS", &arguments);
        tree.insert(".github/workflows/grade.yml".into(), workflow.into());
        tree.entry("README.md".into()).or_default().splice(..0, PREFACE.bytes());
        write(&tree, course, folder)?;
        crate::print(&format!("Wrote {}. Make a new repository of it.\n", folder.display()));
    }
    Ok(true)
}

fn without_solutions(course: &Course, lessons: &[Lesson]) -> Result<Tree> {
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
    for lesson in lessons {
        let is_packed = tree.contains_key(&format!("lessons/{}/Cargo.toml", lesson.name));
        ensure!(is_packed, "{} is a symbolic link, or has no Cargo.toml", lesson.folder.display());
        add_starters(&mut tree, lesson)?;
    }
    book::remove_solutions(&mut tree, &withheld)?;

    edit_toml(&mut tree, "Cargo.toml", |manifest| {
        for list in ["members", "default-members"] {
            let members = manifest.get_mut("workspace").and_then(|table| table.get_mut(list));
            remove(members, |member| member.as_str().is_some_and(|it| it.starts_with("solutions")));
        }
    })?;
    edit_toml(&mut tree, "Cargo.lock", |lock| {
        remove(lock.get_mut("package"), |package| {
            let name = package.get("name").and_then(Value::as_str).unwrap_or_default();
            name.starts_with("solution") && package.get("source").is_none()
        });
    })?;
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

fn edit_toml(tree: &mut Tree, name: &str, edit: impl FnOnce(&mut Table)) -> Result<()> {
    if let Some(bytes) = tree.get_mut(name) {
        let mut table = text::decode(bytes)?.parse().with_context(|| name.to_string())?;
        edit(&mut table);
        *bytes = table.to_string().into();
    }
    Ok(())
}

fn remove(list: Option<&mut Value>, is_unwanted: impl Fn(&Value) -> bool) {
    if let Some(Value::Array(items)) = list {
        items.retain(|item| !is_unwanted(item));
    }
}

fn write(tree: &Tree, course: &Course, folder: &Path) -> Result<()> {
    let is_free = !folder.exists() || folder.read_dir().is_ok_and(|mut it| it.next().is_none());
    ensure!(is_free, "{} is not an empty folder", folder.display());
    for (name, bytes) in tree {
        files::write(&folder.join(name), bytes)?;
        if let Ok(original) = course.root.join(name).metadata() {
            std::fs::set_permissions(folder.join(name), original.permissions())?;
        }
    }
    Ok(())
}
