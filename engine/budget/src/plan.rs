//! The answers about a job: its peak, whether it fits, the largest batch and the remedies.

use std::thread;

use anyhow::{Context, Result};
use vramlings_engine::DType;
use vramlings_engine::explain::Kind;
use vramlings_inspect::Room;
use vramlings_models::Llama;

use crate::ALL_LINEAR;
use crate::caveats::{self, Caveat};
use crate::job::{Job, Lora, MAX_BATCH, Usage};

pub const EXPANDABLE_SEGMENTS: &str = "expandable_segments:True";
const SUGGESTED_RANK: usize = 16;
const SUGGESTED_CHUNKS: usize = 8;

pub struct Plan<'a> {
    pub job: Job<'a>,
    pub room: Room,
    pub usage: Usage,
    pub caveats: Vec<Caveat>,
    /// The bytes of each kind at the peak, where there are any.
    pub kinds: Vec<(Kind, usize)>,
    /// The op whose allocation sets the peak.
    pub op: &'static str,
    pub fit: Fit,
    /// 0 if not even one sequence fits.
    pub largest_batch: usize,
    /// With LoRA on every linear layer, if it is on peft's default ones.
    pub all_linear: Option<Variant>,
    /// As under PyTorch 2.14 or older.
    pub kept_workspaces: Variant,
    pub remedies: Vec<Remedy>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Fits,
    /// The peak is below the memory, but only expandable segments make use of that.
    Fragments,
    TooLarge,
}

/// The short answer about a changed job.
pub struct Outcome {
    pub peak: usize,
    pub fits: bool,
    pub caveats: Vec<Caveat>,
}

pub struct Remedy {
    pub flags: String,
    pub outcome: Outcome,
}

/// A job that the user may well have meant.
pub struct Variant {
    pub outcome: Outcome,
    pub largest_batch: usize,
}

impl Outcome {
    fn new(job: Job, memory: usize) -> Result<Outcome> {
        let usage = job.measure()?;
        let (fits, caveats) = (fits(&job, &usage, memory)?, caveats::of(&job)?);
        Ok(Outcome { peak: usage.peak, fits, caveats })
    }
}

impl Variant {
    fn new(job: Job, memory: usize) -> Result<Variant> {
        let outcome = Outcome::new(job, memory)?;
        Ok(Variant { largest_batch: largest_batch(job, memory, outcome.fits)?, outcome })
    }
}

impl<'a> Plan<'a> {
    pub fn new(job: Job<'a>, room: Room) -> Result<Plan<'a>> {
        let (usage, memory) = (job.measure()?, room.bytes);
        let fit = if fits(&job, &usage, memory)? {
            Fit::Fits
        } else if usage.peak <= memory && job.measure_within(memory, EXPANDABLE_SEGMENTS)?.is_some()
        {
            Fit::Fragments
        } else {
            Fit::TooLarge
        };
        // Every run has a device of its own, so they can share the cores.
        thread::scope(|scope| {
            let search = scope.spawn(move || largest_batch(job, memory, fit == Fit::Fits));
            let try_remedy = |(flags, job): (String, Job<'a>)| {
                scope.spawn(move || Ok(Remedy { flags, outcome: Outcome::new(job, memory)? }))
            };
            let trials: Vec<_> = remedies(job).into_iter().map(try_remedy).collect();
            let try_variant = |job| scope.spawn(move || Variant::new(job, memory));
            let all_linear = job
                .lora
                .filter(|lora| lora.targets == Llama::DEFAULT_LORA_TARGETS)
                .map(|lora| try_variant(with_lora(job, lora.rank, Llama::LINEAR_LAYERS)));
            let kept = try_variant(Job { card: job.card.keeping_workspaces(), ..job });

            let explanation = job.explain(usage.peak)?.context("the peak was not reached again")?;
            let kinds = Kind::ALL.iter().map(|&kind| (kind, explanation.bytes_of(kind)));
            Ok(Plan {
                job,
                room,
                usage,
                caveats: caveats::of(&job)?,
                kinds: kinds.filter(|&(_, bytes)| bytes > 0).collect(),
                op: explanation.blocks().last().map_or("", |newest| newest.origin().op()),
                fit,
                largest_batch: joined(search)?,
                all_linear: all_linear.map(joined).transpose()?,
                kept_workspaces: joined(kept)?,
                remedies: trials.into_iter().map(joined).collect::<Result<_>>()?,
            })
        })
    }
}

fn joined<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// A job may fit in less than it would reserve, because the allocator empties its cache before it
/// gives up. Only a run in that memory can tell.
fn fits(job: &Job, usage: &Usage, memory: usize) -> Result<bool> {
    // The peak also depends a little on which cached blocks are reused whole.
    let is_hopeless = usage.peak / 11 * 10 > memory;
    Ok(usage.reserved <= memory || (!is_hopeless && job.measure_within(memory, "")?.is_some()))
}

/// A batch that fits while the next does not. It is doubled until it fails, and then bisected.
fn largest_batch(job: Job, memory: usize, job_fits: bool) -> Result<usize> {
    let (mut fitting, mut failing) =
        if job_fits { (job.batch, MAX_BATCH + 1) } else { (0, job.batch) };
    while fitting + 1 < failing {
        let batch = (2 * fitting).clamp(1, fitting.midpoint(failing));
        match (Job { batch, ..job }).measure_within(memory, "")? {
            Some(_) => fitting = batch,
            None => failing = batch,
        }
    }
    Ok(fitting)
}

fn with_lora<'a>(job: Job<'a>, rank: usize, targets: &'a [&'a str]) -> Job<'a> {
    Job { lora: Some(Lora { rank, targets }), ..job }
}

/// The job with each remedy that it does not use yet, under the flags that ask for it.
fn remedies(job: Job) -> Vec<(String, Job)> {
    let loss_chunks = job.loss_chunks.or(Some(SUGGESTED_CHUNKS));
    // These three leave the result of training as it is.
    let mut all = vec![
        ("--checkpoint".to_string(), Job { checkpoint: true, ..job }),
        (format!("--loss-chunks {SUGGESTED_CHUNKS}"), Job { loss_chunks, ..job }),
        ("--fused".to_string(), Job { fused: true, ..job }),
    ];
    all.retain(|(_, changed)| *changed != job);
    // One alone often only moves the peak to another phase.
    if all.len() > 1 {
        let flags: Vec<&str> = all.iter().map(|(flags, _)| flags.as_str()).collect();
        all.push((flags.join(" "), Job { checkpoint: true, loss_chunks, fused: true, ..job }));
    }
    if !job.autocast {
        all.push(("--autocast".into(), Job { autocast: true, ..job }));
    }
    let narrow = if job.has_native_bf16() { DType::Bf16 } else { DType::F16 };
    if ![narrow, DType::F16].contains(&job.dtype) {
        all.push((format!("--dtype {narrow}"), Job { dtype: narrow, ..job }));
    }
    if job.lora.is_none() {
        let flag = format!("--lora {SUGGESTED_RANK}");
        let on = |targets| with_lora(job, SUGGESTED_RANK, targets);
        all.push((flag.clone(), on(Llama::DEFAULT_LORA_TARGETS)));
        all.push((format!("{flag} --lora-targets {ALL_LINEAR}"), on(Llama::LINEAR_LAYERS)));
    }
    all
}
