//! Losses are added up for a report, and sometimes their graphs are added up with them.

use std::collections::HashMap;

use vramlings_engine::live_graph_nodes;
use vramlings_engine::prelude::*;
use vramlings_harness::{Program, Trace};

pub const PROGRAMS: &[Program] = &[
    Program::new("trained", "add up losses that backward has run through", trained),
    Program::new("broken", "a meter that also tracks a held-out loss", broken),
    Program::new("retained", "add up losses whose graphs are retained", retained),
    Program::new("fresh_input", "add up losses whose inputs need a gradient", fresh_input),
    Program::new("sums", "a retained chain that saves nothing", sums),
    Program::new("listed", "keep a list of detached losses", listed),
    Program::new("fixed", "a meter that keeps numbers", fixed),
    Program::new("one_backward", "accumulate gradients by adding up losses", one_backward),
    Program::new("many_backwards", "accumulate gradients in the weights", many_backwards),
];

// ANCHOR: setup
const ROWS: usize = 1024;

/// A device with a classifier on it.
fn setup(trace: &Trace) -> Result<(Device, nn::Sequential)> {
    let device = trace.device()?;
    let model = nn::Sequential::new()
        .then(nn::Linear::without_bias(256, 1024, &device)?)
        .then(nn::Relu)
        .then(nn::Linear::without_bias(1024, 64, &device)?);
    trace.step("model");
    Ok((device, model))
}

/// The loss of a new batch.
fn next_loss(model: &nn::Sequential, device: &Device) -> Result<Tensor> {
    let x = Tensor::randn(&[ROWS, 256], device)?;
    model.forward(x)?.cross_entropy(Tensor::randint(64, &[ROWS], device)?)
}
// ANCHOR_END: setup

fn trained(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    // ANCHOR: trained
    let mut optimizer = optim::Sgd::new(model.parameters(), 0.1)?;
    let mut total = Tensor::zeros(&[], &device)?;
    for step in 1..=4 {
        optimizer.zero_grad();
        let loss = next_loss(&model, &device)?;
        loss.backward()?;
        optimizer.step()?;
        total.add_(loss)?; // total += loss
        trace.step(format!("step {step}"));
        trace.note(format!("{} graph nodes", live_graph_nodes()));
    }
    // ANCHOR_END: trained
    Ok(())
}

// ANCHOR: meter
#[derive(Default)]
struct Meter {
    totals: HashMap<&'static str, Tensor>,
}

impl Meter {
    fn add(&mut self, name: &'static str, value: Tensor) -> Result<()> {
        let total = match self.totals.remove(name) {
            Some(total) => total.add(value)?,
            None => value,
        };
        self.totals.insert(name, total.named("totals"));
        Ok(())
    }
}
// ANCHOR_END: meter

fn broken(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    let mut optimizer = optim::Sgd::new(model.parameters(), 0.1)?;
    // ANCHOR: broken
    let mut meter = Meter::default();
    for step in 1..=5 {
        optimizer.zero_grad();
        let loss = next_loss(&model, &device)?;
        loss.backward()?;
        optimizer.step()?;
        meter.add("training", loss)?;
        meter.add("held out", next_loss(&model, &device)?)?;
        trace.step(format!("step {step}"));
    }
    // ANCHOR_END: broken
    Ok(())
}

fn retained(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    let mut total = Tensor::zeros(&[], &device)?;
    for step in 1..=3 {
        // ANCHOR: retained
        let loss = next_loss(&model, &device)?;
        loss.backward_with(BackwardOptions::new().retain_graph(true))?;
        total.add_(loss)?;
        // ANCHOR_END: retained
        trace.step(format!("step {step}"));
    }
    Ok(())
}

fn fresh_input(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    let mut total = Tensor::zeros(&[], &device)?;
    for step in 1..=3 {
        // ANCHOR: fresh_input
        let x = Tensor::randn(&[ROWS, 256], &device)?.requires_grad_()?;
        let loss = model.forward(x)?.mean()?;
        loss.backward()?;
        total.add_(loss)?;
        // ANCHOR_END: fresh_input
        trace.step(format!("step {step}"));
    }
    Ok(())
}

fn sums(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    // ANCHOR: sums
    let weight = Tensor::randn(&[512, 512], &device)?.requires_grad_()?;
    let mut total = Tensor::zeros(&[512, 512], &device)?;
    for step in 1..=3 {
        total = total.add(&weight)?;
        total.clone().sum()?.backward_with(BackwardOptions::new().retain_graph(true))?;
        trace.step(format!("step {step}"));
    }
    // ANCHOR_END: sums
    Ok(())
}

fn listed(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    // ANCHOR: listed
    let mut losses = Vec::new();
    for step in 1..=3 {
        losses.push(next_loss(&model, &device)?.detach());
        trace.step(format!("step {step}"));
    }
    // ANCHOR_END: listed
    Ok(())
}

// ANCHOR: fixed
#[derive(Default)]
struct NumberMeter {
    totals: HashMap<&'static str, f32>,
}

impl NumberMeter {
    fn add(&mut self, name: &'static str, value: Tensor) -> Result<()> {
        *self.totals.entry(name).or_default() += value.item()?;
        Ok(())
    }
}
// ANCHOR_END: fixed

fn fixed(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    let mut optimizer = optim::Sgd::new(model.parameters(), 0.1)?;
    let mut meter = NumberMeter::default();
    for step in 1..=5 {
        optimizer.zero_grad();
        let loss = next_loss(&model, &device)?;
        loss.backward()?;
        optimizer.step()?;
        meter.add("training", loss)?;
        meter.add("held out", next_loss(&model, &device)?)?;
        trace.step(format!("step {step}"));
    }
    trace.note(format!("{} graph nodes", live_graph_nodes()));
    Ok(())
}

fn one_backward(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    // ANCHOR: one_backward
    let mut total = Tensor::zeros(&[], &device)?;
    for part in 1..=4 {
        total.add_(next_loss(&model, &device)?.div(4.0)?)?;
        trace.step(format!("part {part}"));
    }
    total.backward()?;
    trace.step("backward");
    // ANCHOR_END: one_backward
    note_gradient(trace, &model)
}

fn many_backwards(trace: &Trace) -> Result<()> {
    let (device, model) = setup(trace)?;
    // ANCHOR: many_backwards
    for part in 1..=4 {
        next_loss(&model, &device)?.div(4.0)?.backward()?;
        trace.step(format!("part {part}"));
    }
    // ANCHOR_END: many_backwards
    note_gradient(trace, &model)
}

fn note_gradient(trace: &Trace, model: &nn::Sequential) -> Result<()> {
    let gradient = model.parameters()[0].grad().expect("backward has run");
    let length = gradient.cpu()?.pow(2.0)?.sum()?.sqrt()?.item()?;
    trace.note(format!("the first layer's gradient has length {length:.3}"));
    Ok(())
}
