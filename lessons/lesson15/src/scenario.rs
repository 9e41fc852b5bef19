//! A training and validation program with several faults, fixed in the order of the chapter.

use vramlings_engine::prelude::*;
use vramlings_harness::{Program, Trace};

pub const PROGRAMS: &[Program] = &[
    Program::new("broken", "the program as you found it", broken),
    Program::new("measured", "the same on a larger card", measured),
    Program::new("flat", "with the growth stopped, on the larger card", flat),
    Program::new("fixed", "with the peak lowered too, on the small card", fixed),
];

pub const SMALL_CARD: usize = 12 * MIB;
pub const LARGE_CARD: usize = 256 * MIB;

pub type Train = fn(&nn::Sequential, &mut optim::Sgd, &Device) -> Result<f32>;
pub type Validate = fn(&nn::Sequential, &mut Vec<Tensor>, &Device) -> Result<f32>;

// ANCHOR: program
/// Points of 512 numbers. A point's class is the place of its largest number.
fn next_batch(device: &Device) -> Result<(Tensor, Tensor)> {
    let points = Tensor::randn(&[512, 512], device)?;
    let classes = points.clone().argmax(1, false)?;
    Ok((points, classes))
}

pub fn train(model: &nn::Sequential, optimizer: &mut optim::Sgd, device: &Device) -> Result<f32> {
    let (points, classes) = next_batch(device)?;
    let loss = model.forward(points)?.cross_entropy(classes)?;
    optimizer.zero_grad();
    loss.backward()?;
    optimizer.step()?;
    loss.item()
}

pub fn validate(model: &nn::Sequential, samples: &mut Vec<Tensor>, device: &Device) -> Result<f32> {
    let mut total = Tensor::zeros(&[], device)?;
    for _ in 0..2 {
        let (points, classes) = next_batch(device)?;
        let logits = model.forward(points)?;
        samples.push(logits.clone().detach().select(0, 0)?);
        total.add_(logits.cross_entropy(classes)?)?;
    }
    Ok(total.item()? / 2.0)
}

/// Three epochs. After each half of one, it calls `mark` with a label and the loss.
pub fn run(
    device: &Device,
    train: Train,
    validate: Validate,
    mut mark: impl FnMut(String, f32),
) -> Result<()> {
    let mut model = nn::Sequential::new();
    for _ in 0..2 {
        model = model.then(nn::Linear::without_bias(512, 512, device)?).then(nn::Gelu);
    }
    let model = model.then(nn::Linear::without_bias(512, 512, device)?);
    let mut optimizer = optim::Sgd::new(model.parameters(), 10.0)?;
    let mut samples = Vec::new();
    for epoch in 1..=3 {
        train(&model, &mut optimizer, device)?;
        mark(format!("train {epoch}"), train(&model, &mut optimizer, device)?);
        mark(format!("validate {epoch}"), validate(&model, &mut samples, device)?);
    }
    Ok(())
}
// ANCHOR_END: program

// ANCHOR: flat
pub fn validate_flat(
    model: &nn::Sequential,
    samples: &mut Vec<Tensor>,
    device: &Device,
) -> Result<f32> {
    let mut total = Tensor::zeros(&[], device)?;
    for _ in 0..2 {
        let (points, classes) = next_batch(device)?;
        let logits = model.forward(points)?;
        samples.push(logits.clone().detach().select(0, 0)?.cpu()?);
        total.add_(logits.cross_entropy(classes)?)?;
    }
    Ok(total.item()? / 2.0)
}
// ANCHOR_END: flat

// ANCHOR: fixed
pub fn validate_fixed(
    model: &nn::Sequential,
    samples: &mut Vec<Tensor>,
    device: &Device,
) -> Result<f32> {
    no_grad(|| validate_flat(model, samples, device))
}

pub fn train_fixed(
    model: &nn::Sequential,
    optimizer: &mut optim::Sgd,
    device: &Device,
) -> Result<f32> {
    optimizer.zero_grad();
    let (points, classes) = next_batch(device)?;
    let loss = model.forward(points)?.cross_entropy(classes)?;
    loss.backward()?;
    optimizer.step()?;
    loss.item()
}
// ANCHOR_END: fixed

fn traced(trace: &Trace, capacity: usize, train: Train, validate: Validate) -> Result<()> {
    let device = trace.device_with(|card| card.capacity(capacity))?;
    trace.step("start");
    run(&device, train, validate, |label, loss| {
        trace.step(label);
        trace.note(format!("loss {loss:.3}"));
    })
}

fn broken(trace: &Trace) -> Result<()> {
    traced(trace, SMALL_CARD, train, validate)
}

fn measured(trace: &Trace) -> Result<()> {
    traced(trace, LARGE_CARD, train, validate)
}

fn flat(trace: &Trace) -> Result<()> {
    traced(trace, LARGE_CARD, train, validate_flat)
}

fn fixed(trace: &Trace) -> Result<()> {
    traced(trace, SMALL_CARD, train_fixed, validate_fixed)
}
