//! Grading one submission or a class against this course's checks.
//!
//! `work` finds the students and their exercise files. `grader` has each built and checked, in one
//! `pass` or two, while `control` watches the machine.
//! A `report` is told by `formats`, and a class by `gradebook`, `roster` and `summary`.

mod assignment;
mod control;
mod formats;
mod gradebook;
mod grader;
mod output;
mod overrides;
mod pass;
mod people;
mod points;
mod private;
mod report;
mod roster;
mod saved;
mod scratch;
mod seed;
mod sheet;
mod summary;
mod terms;
mod work;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use vramlings_runner::course::{self, Course};
use vramlings_runner::toolchain::Toolchain;
use vramlings_runner::{files, print};

use self::assignment::Assignment;
use self::grader::Observer;
use self::overrides::Overrides;
use self::overrides::regrade::{self, Wish};
use self::private::Private;
use self::report::{Report, one_line};
use self::roster::Roster;
use self::scratch::Scratch;
use self::seed::{Secret, Seeds};
use self::summary::Summary;
use self::work::Submission;
use self::work::class::{Class, Student};

pub use self::terms::Terms;

#[derive(clap::Args)]
pub struct Options {
    /// A folder or an archive with one student's work
    #[arg(required_unless_present = "class")]
    #[arg(conflicts_with_all = ["class", "csv", "reports", "summary", "roster"])]
    submission: Option<PathBuf>,
    /// The lessons to grade, such as 00,01 [default: all]
    #[arg(long, value_delimiter = ',')]
    lessons: Vec<String>,
    #[command(flatten)]
    terms: Terms,
    /// Chooses the shapes, to repeat a result. In a class, each student's seed comes from this and
    /// their ID or folder [default: from the course's secret seed]
    #[arg(long)]
    seed: Option<u64>,
    /// A YAML file of points that replace the graded ones [default: the class's last]
    #[arg(long, value_name = "FILE")]
    overrides: Option<PathBuf>,
    /// Grade a class without the overrides that it was last graded with
    #[arg(long, conflicts_with_all = ["overrides", "submission"])]
    no_overrides: bool,

    /// Write the report as JSON
    #[arg(long, value_name = "FILE", conflicts_with = "class")]
    json: Option<PathBuf>,
    /// Write the report as JUnit XML
    #[arg(long, value_name = "FILE", conflicts_with = "class")]
    junit: Option<PathBuf>,
    /// Write the report as Gradescope's results.json, anew after each check
    #[arg(long, value_name = "FILE", conflicts_with = "class")]
    gradescope: Option<PathBuf>,
    /// Write the report as Markdown
    #[arg(long, value_name = "FILE", conflicts_with = "class")]
    markdown: Option<PathBuf>,

    /// Grade a class: a download from Canvas or Moodle, or a folder or archive for each student
    #[arg(long, value_name = "DIR_OR_ZIP")]
    class: Option<PathBuf>,
    /// Write the class's gradebook, with its notes
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Write each student's report there, as JSON and as Markdown
    #[arg(long, value_name = "DIR")]
    reports: Option<PathBuf>,
    /// Write the pass rates, the commonest failures and the identical files, as Markdown
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// The gradebook as Canvas or Moodle exports it, or Moodle's grading worksheet
    #[arg(long, value_name = "FILE")]
    roster: Option<PathBuf>,
    /// The roster's column to fill in, if it has several assignments
    #[arg(long, value_name = "TITLE", requires = "roster")]
    assignment: Option<String>,
    /// Write the file that the platform imports [default: ROSTER-graded.csv]
    #[arg(long, value_name = "FILE", requires = "roster")]
    upload: Option<PathBuf>,
    /// Import a 0 for each student who has no work, and no mark on the roster
    #[arg(long, requires = "roster")]
    zero_missing: bool,
    /// Give the seeds of a run without a roster, which follow the names of students' folders
    #[arg(long, requires = "roster")]
    seed_by_folder: bool,

    #[command(flatten)]
    settings: grader::Settings,
}

struct Run<'a> {
    course: &'a Course,
    options: &'a Options,
    assignment: Assignment,
    scratch: Scratch,
}

/// A low score is a result, not a failure, so this never returns `Ok(false)`.
pub fn run(options: &Options) -> Result<bool> {
    options.claim_outputs(&[])?;
    options.settings.ensure_confinement()?;
    let course = &Course::find()?;
    let assignment = Assignment::choose(course, &options.lessons, &options.terms.exercises)?;
    let run = Run { course, options, assignment, scratch: Scratch::new(course)? };
    print(&match (&options.submission, &options.class) {
        (Some(path), _) => run.one(path)?,
        (None, path) => run.class(&path.clone().unwrap_or_default())?,
    });
    Ok(true)
}

impl Options {
    /// The paths of the students' `reports` are known only once the class is read.
    fn claim_outputs(&self, reports: &[PathBuf]) -> Result<()> {
        let Options { json, junit, gradescope, markdown, csv, summary, .. } = self;
        let named = [json, junit, gradescope, markdown, csv, summary];
        let read = [&self.class, &self.submission, &self.roster, &self.overrides];
        let named = Vec::from_iter(named.into_iter().filter_map(Option::as_deref));
        output::claim(
            &named,
            self.upload().as_deref(),
            reports,
            &Vec::from_iter(read.into_iter().filter_map(Option::as_deref)),
        )
    }

    fn wish(&self) -> Wish<'_> {
        match &self.overrides {
            Some(file) => Wish::File(file),
            None if self.no_overrides => Wish::None,
            None => Wish::AsBefore(self.csv.as_deref()),
        }
    }

    fn upload(&self) -> Option<PathBuf> {
        let beside = |it: &PathBuf| it.with_file_name(format!("{}-graded.csv", course::stem(it)));
        self.upload.clone().or(self.roster.as_ref().map(beside))
    }
}

impl Run<'_> {
    fn one(&self, path: &Path) -> Result<String> {
        let (options, students) = (self.options, [Student::alone(path, self.scratch.folder())?]);
        if self.course.root.canonicalize()?.starts_with(path.canonicalize()?) {
            eprintln!("note: the checks are this submission's own, so the score is only a guide");
        }
        let read = |path| Overrides::read(path, &students, false, &self.assignment);
        let overrides = options.overrides.as_deref().map(read).transpose()?.unwrap_or_default();
        let submissions = self.read(&students, Seeds::Exactly)?;
        let gradescope = |report: &Report| formats::gradescope(report, options.terms.visibility());

        // Gradescope gives 0 to a run that has no results when its time is up.
        let so_far = options.gradescope.as_deref().filter(|path| output::is_ordinary(path));
        let write_so_far = |reports| {
            let text = gradescope(&finished(reports, &overrides, &options.terms)[0]);
            so_far.map_or(Ok(()), |path| output::write(path, text))
        };
        let reports = self.grade(&submissions, so_far.map(|_| &write_so_far as Observer));
        // After a failure of the machine, the results so far would be taken for a score.
        let reports = reports.inspect_err(|_| drop(so_far.map(fs::remove_file)))?;

        let report = &finished(reports, &overrides, &options.terms)[0];
        for (path, text) in [
            (&options.json, formats::json(report)),
            (&options.junit, formats::junit(report)?),
            (&options.gradescope, gradescope(report)),
            (&options.markdown, formats::markdown(report)),
        ] {
            path.iter().try_for_each(|path| output::write(path, &text))?;
        }
        Ok(formats::terminal(report))
    }

    fn class(&self, path: &Path) -> Result<String> {
        let options = self.options;
        let roster = options.roster.as_ref();
        let roster =
            roster.map(|it| Roster::read(it, options.assignment.as_deref())).transpose()?;
        let enrolled = roster.as_ref().map(Roster::canvas_names).unwrap_or_default();
        let mut class = Class::read(path, self.scratch.folder(), &enrolled)?;
        if let Some(roster) = &roster {
            roster.enrol(&mut class, options.seed_by_folder)?;
        }
        let names = class.students.iter().map(|it| &*it.name);
        let report_paths = options.reports.as_ref().map(|it| output::report_paths(it, names));
        let report_paths = report_paths.unwrap_or_default();
        options.claim_outputs(report_paths.as_flattened())?;
        let overrides =
            regrade::choose(options.wish(), &mut class, &self.assignment, &self.private()?)?;
        let submissions = self.read(&class.students, Seeds::OfTheClass)?;
        let mut reports = finished(self.grade(&submissions, None)?, &overrides, &options.terms);

        let mut last_lines = format!("Students graded: {}\n", reports.len());
        if let (Some(roster), Some(path)) = (&roster, options.upload()) {
            let upload = roster.fill_in(&mut reports, options.zero_missing)?;
            output::write(&path, upload.csv)?;
            last_lines += &upload.left_out;
            let effect = roster.describe(self.assignment.max_score());
            last_lines += &format!("Import {} into the platform. It {effect}.\n", path.display());
        }
        if let Some(path) = &options.csv {
            output::write(path, gradebook::csv(&reports)?)?;
        }
        for ([json, markdown], report) in report_paths.iter().zip(&reports) {
            files::write(json, formats::json(report))?;
            files::write(markdown, formats::markdown(report))?;
        }
        let summary = Summary::new(&submissions, &reports);
        options.summary.iter().try_for_each(|path| output::write(path, summary.markdown()))?;
        let notes: String =
            class.notes.iter().map(|it| format!("note: {}\n", one_line(it))).collect();
        Ok(format!(
            "{}\n{}\n{notes}{last_lines}",
            gradebook::terminal(&reports),
            summary.terminal()
        ))
    }

    fn private(&self) -> Result<Private> {
        Private::open(self.course, self.scratch.folder())
    }

    /// `given` says what `--seed` means.
    fn read(&self, students: &[Student], given: fn(u64) -> Seeds) -> Result<Vec<Submission>> {
        let seeds = match self.options.seed {
            Some(seed) => given(seed),
            None => Seeds::Secret(Secret::of(&self.private()?)?),
        };
        let read = |it| Submission::read(it, &seeds, &self.assignment, self.scratch.folder());
        students.iter().map(read).collect()
    }

    fn grade(&self, submissions: &[Submission], observer: Option<Observer>) -> Result<Vec<Report>> {
        let (assignment, settings) = (&self.assignment, &self.options.settings);
        let toolchain =
            Toolchain::prepare(self.course, &Vec::from_iter(&assignment.lessons), false)?;
        grader::grade(assignment, submissions, &toolchain, &self.scratch, settings, observer)
    }
}

/// The reports as they are published.
fn finished(mut reports: Vec<Report>, overrides: &Overrides, terms: &Terms) -> Vec<Report> {
    overrides.apply(&mut reports);
    if terms.exam {
        reports.iter_mut().for_each(Report::hide_figures);
    }
    reports
}
