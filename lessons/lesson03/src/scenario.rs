//! A model trains on a card, and then does not fit on it for validation.

use vramlings_engine::prelude::*;
use vramlings_harness::{Program, Trace};

pub const PROGRAMS: &[Program] = &[
    Program::new("broken", "train, then validate in eval mode", broken),
    Program::new("held", "what a validation loss holds", held),
    Program::new("switches", "eval and no_grad, in each combination", switches),
    Program::new("with_backward", "call backward in validation", with_backward),
    Program::new("fixed", "validate without a graph", fixed),
    Program::new("leftovers", "what training leaves on the device", leftovers),
];

// ANCHOR: setup
const ROWS: usize = 2048;

/// A card of 56 MiB, with a classifier on it.
fn setup(trace: &Trace) -> Result<(Device, nn::Sequential)> {
    let device = trace.device_with(|card| card.capacity(56 * MIB))?;
    let mut model = nn::Sequential::new();
    for inputs in [128, 512, 512, 512, 512, 512] {
        model = model.then(nn::Linear::without_bias(inputs, 512, &device)?).then(nn::Relu);
    }
    let model = model.then(nn::Dropout::new(0.1)).then(nn::Linear::without_bias(512, 64, &device)?);
    trace.step("model");
    Ok((device, model))
}

/// The loss of a new batch.
fn next_loss(model: &nn::Sequential, device: &Device) -> Result<Tensor> {
    let x = Tensor::randn(&[ROWS, 128], device)?;
    let loss = model.forward(x)?.cross_entropy(Tensor::randint(64, &[ROWS], device)?)?;
    Ok(loss)
}
// ANCHOR_END: setup

fn train(trace: &Trace, model: &nn::Sequential, device: &Device) -> Result<()> {
    let mut optimizer = optim::Sgd::new(model.parameters(), 0.1)?;
    for step in 1..=2 {
        optimizer.zero_grad();
        next_loss(model, device)?.backward()?;
        optimizer.step()?;
        trace.step(format!("training {step}"));
    }
    Ok(())
}

fn broken(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    // ANCHOR: broken
    train(trace, &model, &device)?;

    model.eval();
    let mut loss; // Lives from batch to batch, as any Python variable does.
    for batch in 1..=3 {
        loss = next_loss(&model, &device)?;
        trace.step(format!("validation {batch}"));
        trace.note(format!("loss {:.1}", loss.item()?));
    }
    model.train();
    // ANCHOR_END: broken
    Ok(())
}

fn held(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    // ANCHOR: held
    model.eval();
    let x = Tensor::randn(&[ROWS, 128], &device)?;
    let prediction = model.forward(x.clone())?;
    let loss = prediction.clone().cross_entropy(Tensor::randint(64, &[ROWS], &device)?)?;
    trace.step("forward");
    trace.note(format!("{loss:?}"));
    drop(x);
    trace.step("drop x");
    drop(prediction);
    trace.step("drop prediction");
    drop(loss);
    trace.step("drop loss");
    // ANCHOR_END: held
    Ok(())
}

fn switches(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    let x = Tensor::randn(&[ROWS, 128], &device)?;
    for (label, is_training, with_graph) in [
        ("neither", true, true),
        ("eval", false, true),
        ("no_grad", true, false),
        ("both", false, false),
    ] {
        if is_training {
            model.train()
        } else {
            model.eval()
        }
        let random_state = device.rng_state();
        let forward = || model.forward(x.clone());
        let result = if with_graph { forward() } else { no_grad(forward) };
        let prediction = result?.named("prediction");
        trace.step(label);
        // Only dropout draws random numbers.
        let dropout = if device.rng_state() == random_state { "off" } else { "on" };
        let grad_fn = prediction.grad_fn().unwrap_or("None");
        trace.note(format!("dropout is {dropout}, and the grad_fn is {grad_fn}"));
        drop(prediction);
        trace.step("drop prediction");
    }
    Ok(())
}

fn with_backward(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    // ANCHOR: with_backward
    model.eval();
    let mut loss;
    for batch in 1..=3 {
        loss = next_loss(&model, &device)?;
        loss.backward()?;
        trace.step(format!("validation {batch}"));
    }
    // ANCHOR_END: with_backward
    let spoilt = model.parameters().iter().filter_map(Tensor::grad).count();
    trace.note(format!("{spoilt} weights now have gradients from the validation set"));
    Ok(())
}

fn fixed(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    train(trace, &model, &device)?;
    // ANCHOR: fixed
    model.eval();
    let mut loss;
    for batch in 1..=3 {
        loss = no_grad(|| next_loss(&model, &device))?;
        trace.step(format!("validation {batch}"));
        trace.note(format!("loss {:.1}", loss.item()?));
    }
    model.train();
    // ANCHOR_END: fixed
    Ok(())
}

fn leftovers(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    // ANCHOR: leftovers
    let mut optimizer = optim::Adam::new(model.parameters(), 0.001)?;
    let prediction = model.forward(Tensor::randn(&[ROWS, 128], &device)?)?;
    prediction.clone().cross_entropy(Tensor::randint(64, &[ROWS], &device)?)?.backward()?;
    optimizer.step()?;
    trace.step("the last training step");
    drop(prediction);
    trace.step("drop prediction");
    optimizer.zero_grad();
    trace.step("clear the gradients");
    drop(optimizer);
    trace.step("drop optimizer");
    // ANCHOR_END: leftovers
    Ok(())
}
