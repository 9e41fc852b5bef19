//! The proof that a lesson's checks tell right answers from wrong ones.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use rayon::ThreadPoolBuilder;
use rayon::iter::{IndexedParallelIterator, IntoParallelRefIterator, ParallelIterator};
use vramlings_runner::build::{self, Builder, Program, Purpose, Rejection};
use vramlings_runner::check::{self, Conditions, Outcome, Reply};
use vramlings_runner::course::{Course, Lesson};
use vramlings_runner::process::Limits;
use vramlings_runner::starters::Starters;
use vramlings_runner::toolchain::Toolchain;
use vramlings_runner::workdir::Workdir;
use vramlings_runner::{print, text};

use crate::answers::{self, Answer};
use crate::mutants::{self, Mutant};

const LIMITS: Limits = Limits::Own { seconds: 120 };
/// A mutant may well loop for ever, and allocate as it goes.
const LIMITS_OF_A_MUTANT: Limits =
    Limits::Student { seconds: 10, memory_mib: 2048, is_confined: false };
/// Each check is a process, and on a GPU each holds a CUDA context of hundreds of MiB.
const CHECKS_AT_ONCE_ON_A_GPU: usize = 4;

#[derive(clap::Args)]
pub struct Options {
    /// The lessons to verify, such as 03 [default: all]
    lessons: Vec<String>,
    /// How many seeds each answer is checked with
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..=1000))]
    seeds: u64,
    /// Run only the right answers, to save time on a slow device
    #[arg(long)]
    right_only: bool,
    /// Also run clippy on every answer
    #[arg(long)]
    lint: bool,
    /// Also print what each failing answer is told
    #[arg(long)]
    messages: bool,
    /// Instead, change each reference in many small ways, and list the changes that still pass
    #[arg(long, conflicts_with_all = ["right_only", "lint", "messages"])]
    mutants: bool,
    /// Only these exercises of the lessons, such as gallery,saliency
    #[arg(long, value_delimiter = ',')]
    exercises: Vec<String>,
}

struct Verifier<'a> {
    options: &'a Options,
    builder: Builder<'a>,
    scratch: PathBuf,
    device: String,
}

pub fn run(options: &Options) -> Result<bool> {
    let course = &Course::find()?;
    let lessons = course.lessons(&options.lessons)?;
    let mut answers = lessons.iter().map(answers::of).collect::<Result<Vec<_>>>()?;
    for wanted in &options.exercises {
        let is_there = answers.iter().flatten().any(|all| all[0].exercise == *wanted);
        ensure!(is_there, "these lessons have no exercise {wanted:?}");
    }
    if !options.exercises.is_empty() {
        answers
            .iter_mut()
            .for_each(|it| it.retain(|all| options.exercises.contains(&all[0].exercise)));
    }
    let toolchain = &Toolchain::prepare(course, &Vec::from_iter(&lessons), false)?;
    let purpose = if options.lint { Purpose::Lint } else { Purpose::Verdict };
    let verifier = Verifier {
        options,
        builder: Builder { toolchain, limits: LIMITS, purpose, has_colour: false },
        scratch: toolchain.target.join("verify"),
        device: check::named_device(),
    };
    // For 0, there is one thread for each core.
    let at_once = if verifier.device == check::SIM { 0 } else { CHECKS_AT_ONCE_ON_A_GPU };
    let pool = ThreadPoolBuilder::new().num_threads(at_once).build()?;

    if options.mutants {
        for (lesson, answers) in lessons.iter().zip(&answers) {
            let mut references = answers.iter().flatten().filter(|it| it.label == "reference");
            references.try_for_each(|it| pool.install(|| verifier.try_mutants(lesson, it)))?;
        }
        return Ok(true);
    }

    let (mut sound, mut faults) = (0, 0);
    for (lesson, answers) in lessons.iter().zip(answers) {
        let answers = answers.into_iter().flatten();
        let answers = Vec::from_iter(answers.filter(|it| it.should_pass || !options.right_only));
        let judged =
            answers.par_iter().with_max_len(1).map(|answer| verifier.judge(lesson, answer));
        for (is_sound, report) in pool.install(|| judged.collect::<Result<Vec<_>>>())? {
            print(&report);
            if is_sound { sound += 1 } else { faults += 1 }
        }
    }
    print(&format!("verify: {sound} answers behave as they should, {faults} do not\n"));
    if faults == 0 && !options.right_only && options.exercises.is_empty() {
        lessons.iter().try_for_each(Starters::save)?;
    }
    Ok(faults == 0)
}

impl Verifier<'_> {
    /// Whether the answer did as it should on every seed, and a report that says so.
    fn judge(&self, lesson: &Lesson, answer: &Answer) -> Result<(bool, String)> {
        let folder = Workdir::new(&self.scratch)?;
        let program = self.build(lesson, &answer.exercise, &text::read(&answer.path)?, &folder)?;
        let program = program.map_err(|rejection| {
            anyhow!(
                "{} does not build cleanly with its check, and without the lesson's other checks \
                 and exercises:\n\n{}",
                answer.path.display(),
                rejection.message()
            )
        })?;
        let title = format!("{} {} {}", lesson.name, answer.exercise, answer.label);
        let mut told = None;
        for seed in 0..self.options.seeds {
            let conditions = Conditions {
                limits: LIMITS,
                device: &self.device,
                seed: Some(seed),
                has_colour: false,
            };
            let Reply { outcome, printed, .. } = program.check(conditions)?;
            let fault = match (outcome, answer.should_pass) {
                (Outcome::Passed, true) => continue,
                (Outcome::Failed(message), false) => {
                    told.get_or_insert(message);
                    continue;
                }
                (Outcome::Passed, false) => "passes, but should fail".into(),
                (Outcome::Failed(message), true) => {
                    format!("fails, but should pass\n\n{message}\n")
                }
                (Outcome::Stopped(why) | Outcome::NotBuilt(why), _) => {
                    format!("gave no verdict\n\n{why}\n{printed}")
                }
            };
            return Ok((false, format!("FAULT {title}: with VRAMLINGS_SEED={seed} it {fault}\n")));
        }
        let message = told.filter(|_| self.options.messages).map(|it| format!("\n{it}\n\n"));
        let verdict = if answer.should_pass { "passes" } else { "fails" };
        Ok((true, format!("ok    {title} {verdict}\n{}", message.unwrap_or_default())))
    }

    fn try_mutants(&self, lesson: &Lesson, reference: &Answer) -> Result<()> {
        let (exercise, text) = (&reference.exercise, text::read(&reference.path)?);
        let title = format!("{} {exercise}", lesson.name);
        // Otherwise no mutant would pass either, and that would look like a strong check.
        ensure!(
            self.passes(lesson, exercise, &text)? == Some(true),
            "the reference of {title} fails"
        );
        let mutants = mutants::of(&text)?;
        let tried =
            mutants.par_iter().with_max_len(1).map(|it| self.passes(lesson, exercise, &it.text));
        let tried = tried.collect::<Result<Vec<_>>>()?;
        let passing = mutants.iter().zip(&tried).filter(|(_, passes)| **passes == Some(true));
        let lines =
            Vec::from_iter(passing.map(|(Mutant { change, .. }, _)| format!("  {change}\n")));
        let built = tried.iter().flatten().count();
        print(&format!("{title}: {} of {built} mutants pass\n{}", lines.len(), lines.concat()));
        Ok(())
    }

    /// `None` if it does not compile.
    fn passes(&self, lesson: &Lesson, exercise: &str, text: &str) -> Result<Option<bool>> {
        let folder = Workdir::new(&self.scratch)?;
        let program = match self.build(lesson, exercise, text, &folder)? {
            Ok(program) => program,
            Err(Rejection::Stopped(why)) => return Err(anyhow!(why)),
            Err(_) => return Ok(None),
        };
        for seed in (0..self.options.seeds).map(Some) {
            let conditions = Conditions {
                limits: LIMITS_OF_A_MUTANT,
                device: check::SIM,
                seed,
                has_colour: false,
            };
            if program.check(conditions)?.outcome != Outcome::Passed {
                return Ok(Some(false));
            }
        }
        Ok(Some(true))
    }

    /// Another exercise that the answer uses is its reference.
    fn build(
        &self,
        lesson: &Lesson,
        exercise: &str,
        text: &str,
        folder: &Workdir,
    ) -> Result<Result<Program<'_>, Rejection>> {
        let sibling = &|name: &str| text::read(&lesson.reference_file(name)).ok();
        self.builder.build(build::Answer { lesson, exercise, text, sibling }, folder.path())
    }
}
