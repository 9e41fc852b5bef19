//! One token is kept of each sequence, and the whole sequence stays.

use vramlings_engine::Bytes;
use vramlings_engine::prelude::*;
use vramlings_harness::{Program, Trace};

pub const PROGRAMS: &[Program] = &[
    Program::new("broken", "keep the first token of each sequence", broken),
    Program::new("attempts", "which calls free a view's base", attempts),
    Program::new("fixed", "keep a copy of the token", fixed),
    Program::new("reshapes", "when reshape copies", reshapes),
    Program::new("broadcast", "a column minus a vector", broadcast),
];

/// A card of 24 MiB, with an encoder on it.
fn setup(trace: &Trace) -> Result<(Device, nn::Sequential)> {
    let device = trace.device_with(|card| card.capacity(24 * MIB))?;
    let model =
        nn::Sequential::new().then(nn::Linear::without_bias(64, 256, &device)?).then(nn::Tanh);
    trace.step("model");
    Ok((device, model))
}

// ANCHOR: encode
/// 256 numbers for each of 256 tokens: `[sequences, 256, 256]`, with no graph.
fn encode(model: &nn::Sequential, sequences: usize, device: &Device) -> Result<Tensor> {
    no_grad(|| model.forward(Tensor::randn(&[sequences, 256, 64], device)?))
}
// ANCHOR_END: encode

fn broken(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    // ANCHOR: broken
    let mut summaries = Vec::new();
    for batch in 1..=6 {
        let hidden = encode(&model, 16, &device)?;
        let first_token = hidden.select(1, 0)?; // hidden[:, 0]
        summaries.push(first_token);
        trace.step(format!("batch {batch}"));
    }
    // ANCHOR_END: broken
    Ok(())
}

fn attempts(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    let show = |label: &str, kept: Tensor| {
        let kept = kept.named("kept");
        trace.step(label);
        let (own, storage) = (Bytes(kept.numel() * 4), Bytes(kept.storage_bytes()));
        trace.note(format!("{own} of values in a storage of {storage}"));
    };
    // ANCHOR: attempts
    let first_token = |sequences| encode(&model, sequences, &device)?.select(1, 0);
    show("detach", first_token(16)?.detach());
    show("to its own device", first_token(16)?.to(&device)?);
    show("contiguous", first_token(16)?.contiguous()?);
    show("contiguous, batch of 1", first_token(1)?.contiguous()?);
    show("copy, batch of 1", first_token(1)?.copy()?);
    // ANCHOR_END: attempts
    Ok(())
}

fn fixed(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    // ANCHOR: fixed
    let mut summaries = Vec::new();
    for batch in 1..=6 {
        let hidden = encode(&model, 16, &device)?;
        let first_token = hidden.select(1, 0)?.copy()?;
        summaries.push(first_token);
        trace.step(format!("batch {batch}"));
    }
    // ANCHOR_END: fixed
    Ok(())
}

fn reshapes(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    // ANCHOR: reshapes
    let x = Tensor::zeros(&[1024, 1024], &device)?;
    trace.step("x");
    let _flat = x.clone().reshape(&[1024 * 1024])?;
    trace.step("flatten x");
    let transposed = x.clone().t()?;
    trace.step("transpose");
    let _split = transposed.clone().reshape(&[32, 32, 1024])?;
    trace.step("split its rows");
    let _flat_transposed = transposed.reshape(&[1024 * 1024])?;
    trace.step("flatten it");
    let repeated = x.expand(&[3, 1024, 1024])?;
    trace.step("expand x");
    let _stacked = repeated.reshape(&[3 * 1024, 1024])?;
    trace.step("merge the repeats");
    // ANCHOR_END: reshapes
    Ok(())
}

fn broadcast(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    // ANCHOR: broadcast
    let target = Tensor::randn(&[2048], &device)?;
    let prediction = target.clone().unsqueeze(1)?.copy()?; // [2048, 1], and exactly right
    trace.step("inputs");

    let loss = prediction.clone().sub(&target)?.pow(2.0)?.mean()?.item()?;
    trace.step("column minus vector");
    trace.note(format!("loss {loss:.0}"));

    let loss = prediction.clone().squeeze(1)?.sub(&target)?.pow(2.0)?.mean()?.item()?;
    trace.step("vector minus vector");
    trace.note(format!("loss {loss:.0}"));
    // ANCHOR_END: broadcast
    Ok(())
}
