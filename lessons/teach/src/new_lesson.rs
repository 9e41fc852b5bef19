//! A small whole lesson, for an instructor to rewrite. It passes `verify` as it is.

use anyhow::{Result, ensure};
use vramlings_install::{numbering, pages};
use vramlings_runner::course::Course;
use vramlings_runner::manifest::is_exercise_name;
use vramlings_runner::starters::Starters;
use vramlings_runner::{files, print, store, text};

macro_rules! template {
    ($name:literal) => {
        include_str!(concat!("../templates/lesson/", $name))
    };
}

const TASK: &str = "\
//! Fix: a picture of the weights, kept for a report, costs twice its own size.
//!
//! Target: the result is computed on the device, and holds exactly its own bytes there. The weights
//! stay trainable.";

/// Names that the templates' own code has a use for, and Rust's keywords.
const TAKEN: &str = "abstract as async await become box break bytes check checks const continue \
    crate device do dyn else enum exercises extern false final fn for gen if impl in lab let loop \
    macro main match mod move mut override priv pub ref return self shape static struct super \
    trait true try type typeof unsafe unsized use virtual weights where while yield";

#[derive(clap::Args)]
pub struct Options {
    /// Its number, such as 50 [default: the next from 50 up, which the course never uses]
    number: Option<String>,
    /// Its title
    #[arg(long, default_value = "A lesson of your own")]
    title: String,
    /// The name of its first exercise
    #[arg(long, default_value = "weight_picture")]
    exercise: String,
}

pub fn run(options: &Options) -> Result<bool> {
    let course = &Course::find()?;
    let number = numbering::choose(&course.root, options.number.as_deref())?;
    let (title, exercise) = (options.title.trim(), options.exercise.as_str());
    ensure!(
        !title.is_empty() && !title.contains(char::is_control),
        "the title must be one line of text"
    );
    ensure!(
        is_exercise_name(exercise),
        "the exercise {exercise:?} must be named as a Rust module is, in a-z, 0-9 and _"
    );
    ensure!(TAKEN.split(' ').all(|name| name != exercise), "the name {exercise} is taken");

    let (lesson, solution) =
        (format!("lessons/lesson{number}"), format!("solutions/lesson{number}"));
    let chapter = format!("book/src/lessons/{number}.md");
    for path in [&lesson, &solution, &chapter] {
        ensure!(!course.root.join(path).exists(), "{path} exists already");
    }
    let write = |folder: &str, name: &str, template: &str| {
        // A JSON string is a string in YAML and in TOML too.
        let text = template
            .replace("$NUMBER", &number)
            .replace("$EXERCISE", exercise)
            .replace("$QUOTED_TITLE", &serde_json::to_string(title)?)
            .replace("$TITLE", title);
        files::write(&course.root.join(folder).join(name.replace("$EXERCISE", exercise)), text)
    };
    let package = |name| template!("package.toml").replace("$PACKAGE", name);
    let answer = |heading, body| {
        template!("answer.rs.in").replace("$HEADING", heading).replace("$BODY", body)
    };

    write(&lesson, "Cargo.toml", &package("lesson$NUMBER"))?;
    write(&lesson, "lesson.yaml", template!("manifest.yaml"))?;
    write(&lesson, "src/main.rs", template!("lesson_main.rs.in"))?;
    write(&lesson, "src/scenario.rs", template!("scenario.rs.in"))?;
    write(&lesson, "src/checks/mod.rs", template!("checks.rs.in"))?;
    write(&lesson, "src/checks/$EXERCISE.rs", template!("check.rs.in"))?;
    let starter = "// TODO: return the same values, holding nothing else.\n    \
                   weights.clone().tanh()?.mul(127.0)";
    write(&lesson, "src/exercises/$EXERCISE.rs", &answer(TASK, starter))?;

    write(&solution, "Cargo.toml", &package("solution$NUMBER"))?;
    write(&solution, "src/main.rs", template!("solution_main.rs.in"))?;
    for (name, heading, body) in [
        (
            "src/exercises/$EXERCISE.rs",
            "//! No graph is built.",
            "no_grad(|| weights.clone().tanh()?.mul(127.0))",
        ),
        (
            "also_right/$EXERCISE/detach.rs",
            "//! The graph is built, and let go.",
            "Ok(weights.clone().tanh()?.mul(127.0)?.detach())",
        ),
        (
            "wrong/$EXERCISE/copy.rs",
            "//! A copy holds the graph too.",
            "weights.clone().tanh()?.mul(127.0)?.copy()",
        ),
    ] {
        write(&solution, name, &answer(heading, body))?;
    }
    write("", &chapter, template!("chapter.md"))?;
    list_in_the_book(course, &number, title)?;
    course.lessons(std::slice::from_ref(&number))?.iter().try_for_each(Starters::save)?;

    print(&format!(
        "Wrote {lesson}, {solution} and {chapter}.\n\
         Rewrite them, and prove the lesson with `cargo vramlings verify {number}`.\n{}",
        numbering::warning(&number)
    ));
    Ok(true)
}

/// After the last lesson in the table of contents.
fn list_in_the_book(course: &Course, number: &str, title: &str) -> Result<()> {
    let path = course.root.join(pages::SUMMARY);
    let summary = if path.exists() { text::read(&path)? } else { "# Summary\n\n".into() };
    let (folder, chapter) = ("book/src/lessons/", format!("book/src/lessons/{number}.md"));
    if summary.lines().filter_map(pages::entry).any(|page| page == chapter) {
        return Ok(());
    }
    let title = title.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    let entry = format!("- [{number} {title}](lessons/{number}.md)");
    let mut lines: Vec<&str> = summary.lines().collect();
    let last =
        lines.iter().rposition(|line| pages::entry(line).is_some_and(|it| it.starts_with(folder)));
    lines.insert(last.map_or(lines.len(), |last| last + 1), &entry);
    store::replace(&path, (lines.join("\n") + "\n").as_bytes())
}
