//! Where a small GPT's memory goes. Every program runs on the `dry` backend.

use vramlings_engine::prelude::*;
use vramlings_harness::{Program, Trace};
use vramlings_models::{Gpt, GptConfig};

pub const PROGRAMS: &[Program] = &[
    Program::new("broken", "train with all the logits at once", broken),
    Program::new("lengths", "the same tokens in longer sequences", lengths),
    Program::new("chunked", "the loss in chunks, with one backward", chunked),
    Program::new("fixed", "the loss in chunks, with a backward for each", fixed),
    Program::new("grown", "a key-value cache grown by cat", grown),
    Program::new("preallocated", "a key-value cache made once", preallocated),
    Program::new("bf16", "an MLP in f32, in bf16 and mixed", bf16),
];

// ANCHOR: setup
pub const CONFIG: GptConfig =
    GptConfig { vocabulary: 32768, context: 1024, width: 256, heads: 4, layers: 6 };
pub const BATCH: usize = 4;
pub const TOKENS: usize = BATCH * CONFIG.context;
// ANCHOR_END: setup

fn dry(trace: &Trace) -> Result<Device> {
    trace.device_with(|card| card.backend(Backend::Dry).capacity(4 * GIB))
}

/// Gives the model its gradients, from features `[tokens, width]` and the next tokens.
/// It calls `mark` once forward is over.
pub type Learn = fn(&nn::Linear, Tensor, Tensor, &dyn Fn()) -> Result<()>;

// ANCHOR: train
fn train(trace: &Trace, learn: Learn) -> Result<()> {
    let device = dry(trace)?;
    let model = Gpt::new(CONFIG, &device)?;
    let mut optimizer = optim::Adam::new(model.parameters(), 1e-3)?;
    trace.step("model");
    for step in 1..=2 {
        let tokens = Tensor::randint(CONFIG.vocabulary, &[BATCH, CONFIG.context], &device)?;
        let targets = Tensor::randint(CONFIG.vocabulary, &[TOKENS], &device)?;
        let features = model.features(tokens)?.reshape(&[TOKENS, CONFIG.width])?;
        trace.step(format!("blocks {step}"));
        learn(model.head(), features, targets, &|| trace.step(format!("loss {step}")))?;
        trace.step(format!("backward {step}"));
        optimizer.step()?;
        optimizer.zero_grad();
        trace.step(format!("update {step}"));
    }
    Ok(())
}

pub fn at_once(
    head: &nn::Linear,
    features: Tensor,
    targets: Tensor,
    mark: &dyn Fn(),
) -> Result<()> {
    let loss = head.forward(features)?.cross_entropy(targets)?;
    mark();
    loss.backward()
}
// ANCHOR_END: train

const CHUNKS: usize = 8;

pub fn in_chunks(
    head: &nn::Linear,
    features: Tensor,
    targets: Tensor,
    mark: &dyn Fn(),
) -> Result<()> {
    // ANCHOR: chunked
    let mut loss = Tensor::zeros(&[], features.device())?;
    for (rows, targets) in features.chunk(CHUNKS, 0)?.into_iter().zip(targets.chunk(CHUNKS, 0)?) {
        loss.add_(head.forward(rows)?.cross_entropy(targets)?.div(CHUNKS as f32)?)?;
    }
    mark();
    loss.backward()
    // ANCHOR_END: chunked
}

pub fn chunk_by_chunk(
    head: &nn::Linear,
    features: Tensor,
    targets: Tensor,
    mark: &dyn Fn(),
) -> Result<()> {
    // ANCHOR: fixed
    let mut gradients = Vec::new();
    let chunks = features.clone().detach().chunk(CHUNKS, 0)?;
    for (rows, targets) in chunks.into_iter().zip(targets.clone().chunk(CHUNKS, 0)?) {
        let rows = rows.detach().requires_grad_()?;
        head.forward(rows.clone())?.cross_entropy(targets)?.div(CHUNKS as f32)?.backward()?;
        gradients.extend(rows.grad());
    }
    mark();
    features.backward_with(BackwardOptions::new().gradient(Tensor::cat(&gradients, 0)?))
    // ANCHOR_END: fixed
}

fn broken(trace: &Trace) -> Result<()> {
    train(trace, at_once)
}

fn chunked(trace: &Trace) -> Result<()> {
    train(trace, in_chunks)
}

fn fixed(trace: &Trace) -> Result<()> {
    train(trace, chunk_by_chunk)
}

fn lengths(trace: &Trace) -> Result<()> {
    let device = dry(trace)?;
    let model = Gpt::new(CONFIG, &device)?;
    trace.step("model");
    // ANCHOR: lengths
    for length in [128, 256, 512, 1024] {
        let batch = TOKENS / length;
        let tokens = Tensor::randint(CONFIG.vocabulary, &[batch, length], &device)?;
        let _features = model.features(tokens)?;
        trace.step(format!("{batch} of {length} tokens"));
    }
    // ANCHOR_END: lengths
    Ok(())
}

// ANCHOR: grown
/// A cache is `[sequences, tokens, width]`. Each of two layers has one for keys and one for values.
fn cache_shape(tokens: usize) -> [usize; 3] {
    [8, tokens, 1024]
}

fn grown(trace: &Trace) -> Result<()> {
    let device = dry(trace)?;
    let mut caches = Vec::new();
    for _ in 0..4 {
        caches.push(Tensor::zeros(&cache_shape(512), &device)?);
    }
    trace.step("512 tokens");
    for length in 513..=1024 {
        for cache in &mut caches {
            *cache = Tensor::cat(&[cache.clone(), Tensor::randn(&cache_shape(1), &device)?], 1)?;
        }
        if length % 128 == 0 {
            trace.step(format!("{length} tokens"));
        }
    }
    Ok(())
}
// ANCHOR_END: grown

fn preallocated(trace: &Trace) -> Result<()> {
    let device = dry(trace)?;
    // ANCHOR: preallocated
    let mut caches = Vec::new();
    for _ in 0..4 {
        caches.push(Tensor::zeros(&cache_shape(1024), &device)?);
    }
    trace.step("512 tokens");
    for length in 513..=1024 {
        for cache in &caches {
            let mut slot = cache.clone().narrow(1, length - 1, 1)?;
            slot.copy_(Tensor::randn(&cache_shape(1), &device)?)?;
        }
        if length % 128 == 0 {
            trace.step(format!("{length} tokens"));
        }
    }
    // ANCHOR_END: preallocated
    Ok(())
}

fn bf16(trace: &Trace) -> Result<()> {
    let device = dry(trace)?;
    // ANCHOR: bf16
    let (full, half) = (DType::F32, DType::Bf16);
    for (name, stored, computed) in
        [("f32", full, full), ("bf16", half, half), ("mixed", full, half)]
    {
        let up = Tensor::full(&[4096, 1024], 0.01, stored, &device)?.requires_grad_()?;
        let down = Tensor::full(&[1024, 4096], 0.01, stored, &device)?.requires_grad_()?;
        trace.step(format!("{name} weights"));
        let _output = Tensor::full(&[TOKENS, 1024], 1.0, computed, &device)?
            .requires_grad_()?
            .linear(&up.to_dtype(computed)?, None)?
            .gelu()?
            .linear(&down.to_dtype(computed)?, None)?;
        trace.step(format!("{name} forward"));
    }
    // ANCHOR_END: bf16
    Ok(())
}
