//! A plan as text.

use vramlings_engine::{DType, GIB, KIB, MIB};
use vramlings_inspect::Accuracy;
use vramlings_models::Llama;

use crate::ALL_LINEAR;
use crate::caveats::{Caveat, overall};
use crate::job::{MAX_BATCH, Phase};
use crate::plan::{EXPANDABLE_SEGMENTS, Fit, Plan, Remedy, Variant};

const WIDTH: usize = 100;

pub fn text(plan: &Plan) -> String {
    let sections = [job(plan), peak(plan), fit(plan), variants(plan), remedies(plan)];
    sections
        .into_iter()
        .filter(|lines| !lines.is_empty())
        .map(|lines| lines.into_iter().map(wrapped).collect::<String>())
        .collect::<Vec<_>>()
        .join("\n")
}

/// With its line end. What is too long goes on in an indented line.
fn wrapped(line: String) -> String {
    let is_too_long = line.chars().count() > WIDTH;
    let spaces = line.char_indices().take(WIDTH + 1).filter(|&(_, it)| it == ' ');
    match spaces.last() {
        Some((at, _)) if is_too_long && at > 2 => {
            format!("{}\n{}", &line[..at], wrapped(format!(" {}", &line[at..])))
        }
        _ => line + "\n",
    }
}

fn job(Plan { job, usage, .. }: &Plan) -> Vec<String> {
    let trained = job.lora.map_or(String::new(), |lora| {
        let (weights, layers) = (count(usage.trained_weights), lora.targets.join(", "));
        format!(", of which LoRA trains {weights} on {layers}")
    });
    let (batch, tokens, card) = (job.batch, job.tokens, job.card.name);
    let mut lines = vec![
        format!("{} weights in {}{trained}.", count(usage.weights), job.dtype),
        format!(
            "Each step of AdamW has {batch} × {tokens} tokens, with PyTorch 2.16's kernels for the {card}."
        ),
    ];
    if job.compute_dtype() == DType::Bf16 && !job.has_native_bf16() {
        lines.push(format!(
            "The {card} only emulates bf16, so attention is not fused and makes its whole matrix in f32."
        ));
    }
    lines
}

fn peak(plan: &Plan) -> Vec<String> {
    let when = match plan.usage.phase {
        Phase::Forward => format!("in forward, at `{}`", plan.op),
        Phase::Backward => format!("in backward, at `{}`", plan.op),
        Phase::Update => "in the optimizer's step".into(),
    };
    let rows = plan.kinds.iter().map(|(kind, bytes)| format!("{:>12}  {kind}", size(*bytes)));
    let [peak, reserved] =
        [plan.usage.peak, plan.usage.reserved].map(|bytes| hedged(bytes, &plan.caveats));
    [format!("The peak is {peak}, {when}:")]
        .into_iter()
        .chain(rows)
        .chain([format!("With room to spare, PyTorch reserves {reserved}.")])
        .chain(plan.caveats.iter().map(reason))
        .collect()
}

fn fit(plan: &Plan) -> Vec<String> {
    let room = plan.room.amount();
    let fit = match plan.fit {
        Fit::Fits => format!("It fits in {room}{}.", proviso(&plan.caveats)),
        Fit::Fragments => format!(
            "It does not fit in {room}, because of fragmentation. It would with \
             PYTORCH_CUDA_ALLOC_CONF={EXPANDABLE_SEGMENTS}{}.",
            proviso(&plan.caveats)
        ),
        Fit::TooLarge => format!("It does not fit in {room}."),
    };
    vec![plan.room.to_string(), fit, largest_batch(plan.largest_batch, &plan.caveats)]
}

fn largest_batch(batch: usize, caveats: &[Caveat]) -> String {
    match (batch, overall(caveats)) {
        (0, _) => "Not even a batch of 1 fits.".into(),
        (MAX_BATCH, _) => format!("The largest batch that fits is {MAX_BATCH} or more."),
        (_, Accuracy::Exact) => format!("The largest batch that fits is {batch}."),
        (_, Accuracy::LowerBound) => format!("The largest batch that fits is at most {batch}."),
        (_, Accuracy::Estimate) => format!("The largest batch that fits is about {batch}."),
    }
}

fn variants(plan: &Plan) -> Vec<String> {
    let describe = |condition: &str, variant: &Variant| {
        let Variant { outcome, largest_batch: batch } = variant;
        let (peak, caveats) = (hedged(outcome.peak, &outcome.caveats), &outcome.caveats);
        let fits =
            if outcome.fits { format!("fits{}", proviso(caveats)) } else { "does not fit".into() };
        let mut lines = vec![format!(
            "{condition}, the peak is {peak}, which {fits}. {}",
            largest_batch(*batch, caveats)
        )];
        lines.extend(caveats.iter().filter(|it| !plan.caveats.contains(it)).map(reason));
        lines
    };
    let every_layer = format!("With LoRA on every linear layer (--lora-targets {ALL_LINEAR})");
    let older = "With the cuBLAS workspaces that PyTorch 2.14 and older keep";
    let all_linear = plan.all_linear.iter().flat_map(|variant| describe(&every_layer, variant));
    all_linear.chain(describe(older, &plan.kept_workspaces)).collect()
}

fn remedies(plan: &Plan) -> Vec<String> {
    let Some(width) = plan.remedies.iter().map(|remedy| remedy.flags.len()).max() else {
        return Vec::new();
    };
    let row = |[flags, peak, saves, fits]: [&str; 4]| {
        format!("{flags:width$}  {peak:>12}  {saves:>11}  {fits}")
    };
    let mut lines = vec![row(["Remedy", "Peak", "Saves", "Fits"])];
    for Remedy { flags, outcome } in &plan.remedies {
        let saves = match plan.usage.peak.checked_sub(outcome.peak) {
            Some(0) => "nothing".into(),
            Some(saved) => size(saved),
            None => format!("-{}", size(outcome.peak - plan.usage.peak)),
        };
        let mark = if outcome.caveats.is_empty() { "" } else { "≥ " };
        let peak = format!("{mark}{}", size(outcome.peak));
        lines.push(row([flags, &peak, &saves, if outcome.fits { "yes" } else { "no" }]));
    }
    if let Some(caveat) = plan.remedies.iter().find_map(|remedy| remedy.outcome.caveats.first()) {
        lines.push(format!("≥ marks a lower bound: {}", caveat.reason));
    }
    if plan.job.lora.is_none() {
        lines.push(format!("--lora alone adapts {}.", Llama::DEFAULT_LORA_TARGETS.join(", ")));
    }
    lines
}

fn hedged(bytes: usize, caveats: &[Caveat]) -> String {
    match overall(caveats) {
        Accuracy::Exact => size(bytes),
        Accuracy::LowerBound => format!("at least {}", size(bytes)),
        Accuracy::Estimate => format!("about {}", size(bytes)),
    }
}

/// For a job that fits by the count.
fn proviso(caveats: &[Caveat]) -> &'static str {
    let is_bound = caveats.iter().any(|caveat| caveat.accuracy == Accuracy::LowerBound);
    if is_bound { ", unless what is not counted takes the rest" } else { "" }
}

fn reason(caveat: &Caveat) -> String {
    let label = if caveat.accuracy == Accuracy::Estimate { "Estimate" } else { "Lower bound" };
    format!("{label}: {}", caveat.reason)
}

fn size(bytes: usize) -> String {
    match bytes {
        GIB.. => format!("{:.2} GiB", bytes as f64 / GIB as f64),
        MIB.. => format!("{:.1} MiB", bytes as f64 / MIB as f64),
        _ => format!("{:.1} KiB", bytes as f64 / KIB as f64),
    }
}

fn count(weights: usize) -> String {
    match weights {
        1_000_000_000.. => format!("{:.2} billion", weights as f64 / 1e9),
        1_000_000.. => format!("{:.1} million", weights as f64 / 1e6),
        _ => weights.to_string(),
    }
}
