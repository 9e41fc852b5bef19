//! A classifier's scores are collected in a list until the card is full.

use vramlings_engine::prelude::*;
use vramlings_harness::{Program, Trace};
use vramlings_models::ResNet50;

pub const PROGRAMS: &[Program] = &[
    Program::new("broken", "keep each batch's scores in a list", broken),
    Program::new("moved", "move an output to the host", moved),
    Program::new("fixed", "keep the scores without their graph", fixed),
    Program::new("detached", "what detaching does to gradients", detached),
    Program::new("resnet50", "the same at full size, on the dry backend", resnet50),
];

// ANCHOR: setup
const BATCH: [usize; 2] = [1024, 256];

/// A card of 70 MiB, with a classifier on it.
fn setup(trace: &Trace) -> Result<(Device, nn::Sequential)> {
    let device = trace.device_with(|card| card.capacity(70 * MIB))?;
    let model = nn::Sequential::new()
        .then(nn::Linear::without_bias(256, 1024, &device)?)
        .then(nn::Relu)
        .then(nn::Linear::without_bias(1024, 1024, &device)?)
        .then(nn::Relu)
        .then(nn::Linear::without_bias(1024, 64, &device)?);
    trace.step("model");
    Ok((device, model))
}
// ANCHOR_END: setup

fn broken(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    // ANCHOR: broken
    let mut all_scores = Vec::new();
    for batch in 1..=8 {
        let x = Tensor::randn(&BATCH, &device)?;
        all_scores.push(model.forward(x)?.softmax(1)?);
        trace.step(format!("batch {batch}"));
    }
    // ANCHOR_END: broken
    Ok(())
}

fn moved(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    // ANCHOR: moved
    let logits = model.forward(Tensor::randn(&BATCH, &device)?)?;
    trace.step("logits");
    let on_host = logits.cpu()?;
    device.empty_cache()?;
    trace.step("logits to the host");
    drop(on_host);
    trace.step("drop the logits");

    let scores = model.forward(Tensor::randn(&BATCH, &device)?)?.softmax(1)?;
    trace.step("scores");
    let on_host = scores.cpu()?;
    device.empty_cache()?;
    trace.step("scores to the host");
    trace.note(format!("{on_host:?}"));
    drop(on_host);
    trace.step("drop the scores");
    // ANCHOR_END: moved
    Ok(())
}

fn fixed(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    // ANCHOR: fixed
    let mut all_scores = Vec::new();
    for batch in 1..=8 {
        let x = Tensor::randn(&BATCH, &device)?;
        all_scores.push(model.forward(x)?.softmax(1)?.detach());
        trace.step(format!("batch {batch}"));
    }
    // ANCHOR_END: fixed
    Ok(())
}

fn detached(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    // ANCHOR: detached
    model.forward(Tensor::randn(&BATCH, &device)?)?.mean()?.backward()?;
    trace.step("gradients");
    let logits = model.forward(Tensor::randn(&BATCH, &device)?)?;
    trace.step("logits");
    let logits = logits.detach();
    trace.step("detach");
    if let Err(error) = logits.mean()?.backward() {
        trace.note(format!("backward: {}", error.message()));
    }
    // ANCHOR_END: detached
    Ok(())
}

fn resnet50(trace: &Trace) -> Result<()> {
    // ANCHOR: resnet50
    let device = trace.device_with(|card| card.backend(Backend::Dry))?;
    let model = ResNet50::new(1000, &device)?;
    let x = Tensor::randn(&[8, 3, 224, 224], &device)?;
    trace.step("model and input");
    let output = model.forward(x.clone())?;
    trace.step("forward");
    let requested = device.memory_stats().requested;
    trace.note(format!("live tensors asked for {:.2} MiB", requested as f64 / MIB as f64));
    let output = output.cpu()?;
    device.empty_cache()?;
    trace.step("to the host");
    let _output = output.detach();
    trace.step("detach");
    // ANCHOR_END: resnet50
    Ok(())
}
