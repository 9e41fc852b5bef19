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
mod report;
mod roster;
mod saved;
mod scratch;
mod sheet;
mod summary;
mod terms;
mod work;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use vramlings_runner::course::{self, Course};
use vramlings_runner::toolchain::Toolchain;
use vramlings_runner::{files, outputs, print};

use self::assignment::Assignment;
use self::grader::Observer;
use self::overrides::Overrides;
use self::report::{Report, one_line};
use self::roster::Roster;
use self::scratch::Scratch;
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
    /// Chooses the shapes. In a class, each student's seed comes from this and their ID or folder
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// A YAML file of points that replace the graded ones
    #[arg(long, value_name = "FILE")]
    overrides: Option<PathBuf>,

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
        let upload = self.upload();
        let named = [json, junit, gradescope, markdown, csv, summary, &upload];
        let written = named.into_iter().flatten().chain(reports).map(PathBuf::as_path);
        let work = self.class.iter().chain(&self.submission).flat_map(|path| work::files(path));
        let read: Vec<PathBuf> =
            work.chain(self.roster.clone()).chain(self.overrides.clone()).collect();
        outputs::claim(&Vec::from_iter(written), &Vec::from_iter(read.iter().map(PathBuf::as_path)))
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
        let overrides = self.overrides(&students)?;
        let submissions = [self.read(&students[0], options.seed)?];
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
        let mut class = Class::read(path, self.scratch.folder())?;
        if let Some(roster) = &roster {
            roster.enrol(&mut class, options.seed_by_folder)?;
        }
        let names = class.students.iter().map(|it| &*it.name);
        let report_paths = options.reports.as_ref().map(|it| output::report_paths(it, names));
        let report_paths = report_paths.unwrap_or_default();
        options.claim_outputs(report_paths.as_flattened())?;
        let overrides = self.overrides(&class.students)?;
        let submissions = class.students.iter().map(|it| self.read(it, it.seed(options.seed)));
        let submissions = submissions.collect::<Result<Vec<_>>>()?;
        let mut reports = finished(self.grade(&submissions, None)?, &overrides, &options.terms);

        let mut last_lines = format!("Students graded: {}\n", reports.len());
        if let (Some(roster), Some(path)) = (&roster, options.upload()) {
            output::write(&path, roster.fill_in(&mut reports)?)?;
            let effect = roster.describe(self.assignment.max_score());
            last_lines += &format!("Import {} into the platform. It {effect}.\n", path.display());
        }
        if let Some(path) = &options.csv {
            let earlier = path.is_file().then(|| fs::read_to_string(path).unwrap_or_default());
            if options.overrides.is_none() && earlier.is_some_and(|it| it.contains(overrides::NOTE))
            {
                class.notes.push(
                    "The last gradebook had overrides, but this run has no --overrides.".into(),
                );
            }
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

    fn overrides(&self, students: &[Student]) -> Result<Overrides> {
        let is_class = self.options.class.is_some();
        let read = |path| Overrides::read(path, students, is_class, &self.assignment);
        Ok(self.options.overrides.as_deref().map(read).transpose()?.unwrap_or_default())
    }

    fn read(&self, student: &Student, seed: u64) -> Result<Submission> {
        Submission::read(student, seed, &self.assignment, self.scratch.folder())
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
