//! Calls that need far more memory than they leave behind.

use vramlings_engine::Card;
use vramlings_engine::optim::Implementation;
use vramlings_engine::prelude::*;
use vramlings_harness::{Program, Trace};

pub const PROGRAMS: &[Program] = &[
    Program::new("broken", "all that is kept fits, and the update fails", broken).on(Card::A100),
    Program::new("measured", "the same on a larger card", measured).on(Card::A100),
    Program::new("inside", "who holds the memory at the peak", inside).on(Card::A100),
    Program::new("attempts", "fixes that fail", attempts).on(Card::A100),
    Program::new("fixed", "the fused update", fixed).on(Card::A100),
    Program::new("for_loop", "an update of one weight at a time", for_loop).on(Card::A100),
    Program::new("mask_sum", "four ways to count a mask", mask_sum).on(Card::A100),
    Program::new("broadcast", "a product that copies its operand", broadcast).on(Card::A100),
    Program::new("joined", "join each batch's logits to the others", joined).on(Card::A100),
    Program::new("gathering", "three other ways to gather them", gathering).on(Card::A100),
    Program::new("scratch", "workspaces and partial sums", scratch).on(Card::A100),
];

const SMALL_CARD: usize = 1200 * MIB;
const LARGE_CARD: usize = 2048 * MIB;
const BATCHES: usize = 8;

/// A `dry` device counts bytes and computes nothing, so a large program costs the host no memory.
#[track_caller]
fn dry_device(trace: &Trace, capacity: usize) -> Result<Device> {
    trace.device_with(|builder| builder.backend(Backend::Dry).capacity(capacity))
}

// ANCHOR: setup
/// Eight weights of 32 MiB each.
fn new_model(device: &Device) -> Result<nn::Sequential> {
    let mut model = nn::Sequential::new();
    for _ in 0..4 {
        model = model.then(nn::Linear::without_bias(2048, 4096, device)?);
        model = model.then(nn::Linear::without_bias(4096, 2048, device)?);
    }
    Ok(model)
}

/// With 64 rows, an activation takes 1 MiB at most.
fn backward(model: &nn::Sequential, rows: usize, device: &Device) -> Result<()> {
    model.zero_grad();
    model.forward(Tensor::randn(&[rows, 2048], device)?)?.mean()?.backward()
}
// ANCHOR_END: setup

fn train(
    trace: &Trace,
    capacity: usize,
    new_optimizer: fn(&nn::Sequential) -> Result<optim::AdamW>,
) -> Result<()> {
    let device = dry_device(trace, capacity)?;
    // ANCHOR: train
    let model = new_model(&device)?;
    let mut optimizer = new_optimizer(&model)?;
    trace.step("model");
    for number in 1..=2 {
        backward(&model, 64, &device)?;
        trace.step(format!("backward {number}"));
        optimizer.step()?;
        trace.step(format!("update {number}"));
    }
    // ANCHOR_END: train
    Ok(())
}

// ANCHOR: optimizer
fn new_optimizer(model: &nn::Sequential) -> Result<optim::AdamW> {
    optim::AdamW::new(model.parameters(), 1e-3)
}
// ANCHOR_END: optimizer

fn broken(trace: &Trace) -> Result<()> {
    train(trace, SMALL_CARD, new_optimizer)
}

fn measured(trace: &Trace) -> Result<()> {
    train(trace, LARGE_CARD, new_optimizer)
}

fn inside(trace: &Trace) -> Result<()> {
    let device = dry_device(trace, LARGE_CARD)?;
    let model = new_model(&device)?;
    let mut optimizer = new_optimizer(&model)?;
    backward(&model, 64, &device)?;
    // ANCHOR: inside
    let watch = device.watch();
    optimizer.step()?;
    trace.step("first update");

    let (outcome, at_the_peak) = device.explain_at(watch.peak_allocated(), || optimizer.step());
    outcome?;
    // ANCHOR_END: inside
    trace.step("second update");
    for holding in at_the_peak.iter().flat_map(|explanation| explanation.holdings()) {
        trace.note(holding.to_string().lines().next().unwrap_or_default());
    }
    Ok(())
}

fn attempts(trace: &Trace) -> Result<()> {
    let device = dry_device(trace, LARGE_CARD)?;
    let model = new_model(&device)?;
    let mut optimizer = new_optimizer(&model)?;
    // ANCHOR: attempts
    backward(&model, 1, &device)?;
    optimizer.step()?;
    trace.step("a batch of one");

    device.empty_cache()?;
    optimizer.step()?;
    trace.step("empty_cache first");

    no_grad(|| optimizer.step())?;
    trace.step("under no_grad");
    // ANCHOR_END: attempts
    Ok(())
}

// ANCHOR: fixed
fn new_fused_optimizer(model: &nn::Sequential) -> Result<optim::AdamW> {
    Ok(optim::AdamW::new(model.parameters(), 1e-3)?.implementation(Implementation::Fused))
}
// ANCHOR_END: fixed

fn fixed(trace: &Trace) -> Result<()> {
    train(trace, SMALL_CARD, new_fused_optimizer)
}

fn for_loop(trace: &Trace) -> Result<()> {
    train(trace, SMALL_CARD, |model| {
        Ok(new_optimizer(model)?.implementation(Implementation::ForLoop))
    })
}

// ANCHOR: count
fn count_in_parts(mask: &Tensor, parts: usize) -> Result<Tensor> {
    let mut counts = Vec::new();
    for part in mask.clone().chunk(parts, 0)? {
        counts.push(part.sum()?);
    }
    Tensor::stack(&counts, 0)?.sum()
}
// ANCHOR_END: count

fn mask_sum(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    // ANCHOR: mask_sum
    let mask = Tensor::full(&[4096, 4096], 1.0, DType::Bool, &device)?;
    trace.step("mask");
    let report = |label: &str, count: Tensor| -> Result<()> {
        let value = count.to_indices()?[0];
        drop(count);
        trace.step(label);
        trace.note(format!("counts {value}"));
        Ok(())
    };
    report("sum", mask.clone().sum()?)?;
    report("sum as i32", mask.clone().sum_as(DType::I32)?)?;
    report("sum as u8", mask.clone().sum_as(DType::U8)?)?;
    report("sum in 32 parts", count_in_parts(&mask, 32)?)
    // ANCHOR_END: mask_sum
}

// ANCHOR: batch_as_rows
/// `x` becomes `[1, heads, batch, inputs]`, so each head's matrix meets all of its rows at once.
fn batch_as_rows(x: &Tensor, weights: &Tensor) -> Result<Tensor> {
    x.clone().transpose(0, 2)?.matmul(weights)?.transpose(0, 2)
}
// ANCHOR_END: batch_as_rows

fn broadcast(trace: &Trace) -> Result<()> {
    let device = dry_device(trace, LARGE_CARD)?;
    // ANCHOR: broadcast
    let x = Tensor::randn(&[128, 4, 1, 256], &device)?; // [batch, heads, 1, inputs]: 0.5 MiB
    let weights = Tensor::randn(&[4, 256, 256], &device)?; // [heads, inputs, outputs]: 1 MiB
    trace.step("inputs");
    let product = x.clone().matmul(&weights)?; // [batch, heads, 1, outputs]: 0.5 MiB
    trace.step("broadcast");
    // ANCHOR_END: broadcast
    drop(product);
    let product = batch_as_rows(&x, &weights)?;
    trace.step("batch as rows");
    drop(product);
    let _product = x.requires_grad_()?.matmul(&weights)?;
    trace.step("broadcast, with a graph");
    Ok(())
}

// ANCHOR: logits
/// The logits of one batch: 512 tokens by 8,192 words, which is 16 MiB.
fn next_logits(head: &nn::Linear, device: &Device) -> Result<Tensor> {
    no_grad(|| head.forward(Tensor::randn(&[512, 16], device)?))
}
// ANCHOR_END: logits

fn joined(trace: &Trace) -> Result<()> {
    let device = dry_device(trace, LARGE_CARD)?;
    let head = nn::Linear::new(16, 8192, &device)?;
    // ANCHOR: joined
    let mut gathered = next_logits(&head, &device)?;
    trace.step("batch 1");
    for number in 2..=BATCHES {
        gathered = Tensor::cat(&[gathered, next_logits(&head, &device)?], 0)?;
        trace.step(format!("batch {number}"));
    }
    // ANCHOR_END: joined
    Ok(())
}

fn gathering(trace: &Trace) -> Result<()> {
    let device = dry_device(trace, LARGE_CARD)?;
    let head = nn::Linear::new(16, 8192, &device)?;
    // ANCHOR: gathering
    let mut words = Vec::new();
    for _ in 0..BATCHES {
        words.push(next_logits(&head, &device)?.argmax(1, false)?);
    }
    let gathered = Tensor::cat(&words, 0)?;
    drop(words);
    trace.step("argmax first");
    drop(gathered);

    let gathered = Tensor::empty(&[BATCHES * 512, 8192], DType::F32, &device)?;
    for number in 0..BATCHES {
        gathered.clone().narrow(0, number * 512, 512)?.copy_(next_logits(&head, &device)?)?;
    }
    trace.step("allocated first");
    drop(gathered);

    let mut parts = Vec::new();
    for _ in 0..BATCHES {
        parts.push(next_logits(&head, &device)?);
    }
    let _gathered = Tensor::cat(&parts, 0)?;
    drop(parts);
    trace.step("one cat at the end");
    // ANCHOR_END: gathering
    Ok(())
}

fn scratch(trace: &Trace) -> Result<()> {
    let device = dry_device(trace, LARGE_CARD)?;
    // ANCHOR: scratch
    let x = Tensor::randn(&[65536, 256], &device)?; // 64 MiB
    let (weight, bias) = (Tensor::randn(&[4, 256], &device)?, Tensor::randn(&[4], &device)?);
    trace.step("inputs");
    x.clone().linear(&weight, None)?; // the output takes 1 MiB
    trace.step("linear");
    x.clone().linear(&weight, Some(&bias))?;
    trace.step("linear with a bias");
    x.clone().sum_dim(1, false)?;
    trace.step("sum of each row");
    x.clone().sum_dim(0, false)?;
    trace.step("sum of each column");
    // ANCHOR_END: scratch
    Ok(())
}
