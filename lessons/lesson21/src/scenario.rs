//! Fine-tuning a Llama of 1B weights on a card of 24 GiB, one remedy at a time.

use vramlings_engine::prelude::*;
use vramlings_engine::{Card, checkpoint};
use vramlings_harness::{Program, Trace};
use vramlings_models::{Llama, LlamaConfig};

pub const PROGRAMS: &[Program] = &[
    Program::new("broken", "LoRA on a card of 24 GiB", broken).on(Card::A100),
    Program::new("all_weights", "train all the weights, on a large card", all_weights)
        .on(Card::A100),
    Program::new("lora", "LoRA, on a large card", lora).on(Card::A100),
    Program::new("checkpoints", "and a checkpoint for each block", checkpoints).on(Card::A100),
    Program::new("fixed", "and the loss in chunks, on 24 GiB", fixed).on(Card::A100),
    Program::new("ignored_labels", "what labels of -100 save", ignored_labels).on(Card::A100),
];

const SMALL_CARD: usize = 24 * GIB;
const LARGE_CARD: usize = 78 * GIB;
pub const VOCABULARY: usize = 128_256;
pub const HIDDEN: usize = 2048;
pub const BATCH: usize = 4;
pub const TOKENS: usize = 4096;
const RANK: usize = 16;
pub const CHUNKS: usize = 16;

/// The `dry` backend counts the bytes, and skips the arithmetic.
fn open(trace: &Trace, capacity: usize) -> Result<Device> {
    trace.device_with(|builder| builder.backend(Backend::Dry).capacity(capacity))
}

fn new_model(device: &Device) -> Result<Llama> {
    Llama::new(&LlamaConfig::from_json(include_str!("config.json"))?, DType::Bf16, device)
}

// ANCHOR: train
fn train(
    trace: &Trace,
    model: Llama,
    loss_of: fn(&Llama, &Tensor) -> Result<Tensor>,
) -> Result<()> {
    let trained: Vec<Tensor> =
        model.parameters().into_iter().filter(Tensor::requires_grad).collect();
    let ids = Tensor::randint(VOCABULARY, &[BATCH, TOKENS], trained[0].device())?;
    let mut optimizer = optim::AdamW::new(trained, 1e-4)?;
    trace.step("model");
    for number in 1..=2 {
        let loss = loss_of(&model, &ids)?.named("loss");
        trace.step(format!("forward {number}"));
        loss.backward()?;
        drop(loss);
        trace.step(format!("backward {number}"));
        optimizer.step()?;
        optimizer.zero_grad();
        trace.step(format!("update {number}"));
    }
    Ok(())
}

/// Hugging Face's `model(ids, labels=ids).loss`: the logits in `f32`, and then cross-entropy.
fn whole_loss(model: &Llama, ids: &Tensor) -> Result<Tensor> {
    model.loss(ids, ids)
}
// ANCHOR_END: train

// ANCHOR: chunks
/// `hidden` is `[tokens, hidden size]`, and `targets` is `[tokens]`.
pub fn loss_in_chunks(
    head: &Tensor,
    hidden: Tensor,
    targets: Tensor,
    chunks: usize,
) -> Result<Tensor> {
    let mut total = Tensor::zeros(&[], hidden.device())?;
    for (hidden, targets) in hidden.chunk(chunks, 0)?.iter().zip(&targets.clone().chunk(chunks, 0)?)
    {
        let head = head.clone(); // a handle for the checkpoint to keep
        let segment = move |inputs: &[Tensor]| summed_loss(&head, &inputs[0], &inputs[1]);
        total = total.add(checkpoint(segment, &[hidden, targets])?)?;
    }
    total.div(counted(&targets)?)
}

fn summed_loss(head: &Tensor, hidden: &Tensor, targets: &Tensor) -> Result<Tensor> {
    let logits = hidden.clone().linear(head, None)?.to_dtype(DType::F32)?;
    let (mean, count) = (logits.cross_entropy(targets)?, counted(targets)?);
    // The mean of no labels is NaN, and their sum should be 0.
    mean.masked_fill(&count.clone().eq(0)?, 0.0)?.mul(count)
}

/// How many of the targets count in the loss.
fn counted(targets: &Tensor) -> Result<Tensor> {
    targets.clone().ne(-100)?.sum()
}
// ANCHOR_END: chunks

/// Each token's target is the label after it. The last token of a row has none.
fn next_labels(labels: &Tensor) -> Result<Tensor> {
    let (batch, tokens) = (labels.shape()[0], labels.shape()[1]);
    let padded = Tensor::full(&[batch, tokens + 1], -100.0, DType::I64, labels.device())?;
    padded.clone().narrow(1, 0, tokens)?.copy_(labels)?;
    padded.narrow(1, 1, tokens)?.contiguous()?.flatten(0, 1)
}

pub fn chunked_loss(model: &Llama, ids: &Tensor) -> Result<Tensor> {
    let head = &model.parameters()[0]; // the head uses the embedding's weight
    loss_in_chunks(head, model.hidden_states(ids)?.flatten(0, 1)?, next_labels(ids)?, CHUNKS)
}

fn broken(trace: &Trace) -> Result<()> {
    let device = open(trace, SMALL_CARD)?;
    train(trace, new_model(&device)?.with_lora(RANK)?, whole_loss)
}

fn all_weights(trace: &Trace) -> Result<()> {
    let device = open(trace, LARGE_CARD)?;
    train(trace, new_model(&device)?, whole_loss)
}

fn lora(trace: &Trace) -> Result<()> {
    let device = open(trace, LARGE_CARD)?;
    train(trace, new_model(&device)?.with_lora(RANK)?, whole_loss)
}

fn checkpoints(trace: &Trace) -> Result<()> {
    let device = open(trace, LARGE_CARD)?;
    train(trace, new_model(&device)?.with_lora(RANK)?.with_checkpoints(), whole_loss)
}

fn fixed(trace: &Trace) -> Result<()> {
    let device = open(trace, SMALL_CARD)?;
    train(trace, new_model(&device)?.with_lora(RANK)?.with_checkpoints(), chunked_loss)
}

fn ignored_labels(trace: &Trace) -> Result<()> {
    let (device, tokens) = (open(trace, LARGE_CARD)?, BATCH * TOKENS);
    let head = Tensor::empty(&[VOCABULARY, HIDDEN], DType::Bf16, &device)?;
    let hidden = Tensor::full(&[tokens, HIDDEN], 0.0, DType::Bf16, &device)?.requires_grad_()?;
    let targets = Tensor::randint(VOCABULARY, &[tokens], &device)?;
    trace.step("head and inputs");
    let learn = |rows: Tensor, targets: Tensor, label: &str| -> Result<()> {
        rows.linear(&head, None)?.to_dtype(DType::F32)?.cross_entropy(targets)?.backward()?;
        hidden.clear_grad();
        trace.step(label);
        Ok(())
    };
    learn(hidden.clone(), targets.clone(), "every label counts")?;

    let prompt = tokens / 4 * 3;
    let mut ignored = targets.clone().narrow(0, 0, prompt)?;
    ignored.zero_()?;
    ignored.sub_(100)?;
    learn(hidden.clone(), targets.clone(), "a quarter counts")?;

    let answer = |tensor: &Tensor| tensor.clone().narrow(0, prompt, tokens - prompt);
    learn(answer(&hidden)?, answer(&targets)?, "only their logits")
}
