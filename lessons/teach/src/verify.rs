//! The proof that a lesson's checks tell right answers from wrong ones.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use rayon::ThreadPoolBuilder;
use rayon::iter::{IndexedParallelIterator, IntoParallelRefIterator, ParallelIterator};
use vramlings_runner::build::{self, Builder, Program, Purpose};
use vramlings_runner::check::{self, Conditions, Outcome, Reply};
use vramlings_runner::course::{Course, Lesson};
use vramlings_runner::process::Limits;
use vramlings_runner::starters::Starters;
use vramlings_runner::toolchain::Toolchain;
use vramlings_runner::workdir::Workdir;
use vramlings_runner::{print, text};

use crate::answers::{self, Answer};

const LIMITS: Limits = Limits::Own { seconds: 120 };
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
    let answers = lessons.iter().map(answers::of).collect::<Result<Vec<_>>>()?;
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
    if faults == 0 && !options.right_only {
        lessons.iter().try_for_each(Starters::save)?;
    }
    Ok(faults == 0)
}

impl Verifier<'_> {
    /// Whether the answer did as it should on every seed, and a report that says so.
    fn judge(&self, lesson: &Lesson, answer: &Answer) -> Result<(bool, String)> {
        let folder = Workdir::new(&self.scratch)?;
        let program = self.build(lesson, answer, &folder)?;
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

    /// Another exercise that the answer uses is its reference.
    fn build(&self, lesson: &Lesson, answer: &Answer, folder: &Workdir) -> Result<Program<'_>> {
        let reference = |name: &str| {
            text::read(&lesson.solutions.join(format!("src/exercises/{name}.rs"))).ok()
        };
        let (exercise, text) = (&answer.exercise, &text::read(&answer.path)?);
        let built = self
            .builder
            .build(build::Answer { lesson, exercise, text, sibling: &reference }, folder.path())?;
        built.map_err(|rejection| {
            anyhow!(
                "{} does not build cleanly with its check, and without the lesson's other checks \
                 and exercises:\n\n{}",
                answer.path.display(),
                rejection.message()
            )
        })
    }
}
