//! A tensor that nothing will read again stays on the device, because it still has a name.

use vramlings_engine::prelude::*;
use vramlings_harness::{Program, Trace};

pub const PROGRAMS: &[Program] = &[
    Program::new("broken", "keep the logits as a Python loop does", broken),
    Program::new("shadowed", "use one name twice", shadowed),
    Program::new("not_dropped", "three ways not to free a tensor", not_dropped),
    Program::new("fixed", "move the logits at their last use", fixed),
    Program::new("retry_inside", "try again while the failed step has a name", retry_inside),
    Program::new("retry_after", "try again once the failed step is gone", retry_after),
];

// ANCHOR: setup
const ROWS: usize = 1024;
const WORDS: usize = 4096;

/// A model that picks one of many words, so that its logits are its largest tensor.
struct Model {
    device: Device,
    body: nn::Linear,
    head: nn::Linear,
}

impl Model {
    /// The `[rows, 1024]` hidden activation of a new batch.
    fn hidden(&self, rows: usize) -> Result<Tensor> {
        let hidden = self.body.forward(Tensor::randn(&[rows, 64], &self.device)?)?.relu()?;
        Ok(hidden)
    }

    /// The `[ROWS, WORDS]` logits of a new batch.
    fn logits(&self) -> Result<Tensor> {
        let logits = self.head.forward(self.hidden(ROWS)?)?;
        Ok(logits)
    }

    fn loss(&self, logits: Tensor) -> Result<Tensor> {
        let labels = Tensor::randint(WORDS, &logits.shape()[..1], &self.device)?;
        let loss = logits.cross_entropy(labels)?;
        Ok(loss)
    }
}
// ANCHOR_END: setup

impl Module for Model {
    fn parts(&self) -> nn::Parts {
        nn::Parts::new().child("body", &self.body).child("head", &self.head)
    }
}

fn setup(trace: &Trace, card_mib: usize) -> Result<Model> {
    let device = trace.device_with(|card| card.capacity(card_mib * MIB))?;
    let body = nn::Linear::without_bias(64, 1024, &device)?;
    let head = nn::Linear::without_bias(1024, WORDS, &device)?;
    trace.step("model");
    Ok(Model { device, body, head })
}

const LARGE_CARD: usize = 256;
const SMALL_CARD: usize = 96;

fn broken(trace: &Trace) -> Result<()> {
    let model = setup(trace, LARGE_CARD)?;
    let mut optimizer = optim::Sgd::new(model.parameters(), 0.1)?;
    // ANCHOR: broken
    let mut logits; // Lives until the function returns, as any Python variable does.
    for step in 1..=2 {
        logits = model.logits()?;
        trace.step(format!("forward {step}"));
        model.loss(logits.clone())?.backward()?;
        optimizer.step()?;
        optimizer.zero_grad();
        trace.step(format!("backward {step}"));
    }
    trace.step("after the loop");
    // ANCHOR_END: broken
    Ok(())
}

fn shadowed(trace: &Trace) -> Result<()> {
    let model = setup(trace, LARGE_CARD)?;
    // ANCHOR: shadowed
    let logits = no_grad(|| model.logits())?;
    trace.step("first logits");
    trace.note(format!("{:?}", logits.shape()));
    let logits = no_grad(|| model.logits())?;
    trace.step("second logits");
    let logits = logits.exp()?;
    trace.step("exp");
    drop(logits);
    trace.step("drop");
    // ANCHOR_END: shadowed
    Ok(())
}

fn not_dropped(trace: &Trace) -> Result<()> {
    let model = setup(trace, LARGE_CARD)?;
    // ANCHOR: not_dropped
    let logits = model.logits()?;
    let _loss = model.loss(logits.clone())?;
    trace.step("logits and loss");
    let logits = logits.detach();
    trace.step("detach");
    model.device.empty_cache()?;
    trace.step("empty_cache");
    let _ = logits;
    trace.step("let _");
    drop(logits);
    trace.step("drop");
    // ANCHOR_END: not_dropped
    Ok(())
}

fn fixed(trace: &Trace) -> Result<()> {
    let model = setup(trace, LARGE_CARD)?;
    let mut optimizer = optim::Sgd::new(model.parameters(), 0.1)?;
    // ANCHOR: fixed
    for step in 1..=2 {
        let logits = model.logits()?;
        trace.step(format!("forward {step}"));
        model.loss(logits)?.backward()?;
        optimizer.step()?;
        optimizer.zero_grad();
        trace.step(format!("backward {step}"));
    }
    trace.step("after the loop");
    // ANCHOR_END: fixed
    Ok(())
}

// ANCHOR: fits
/// Runs the rest of a training step, and tells whether there was room for it.
fn fits(model: &Model, hidden: &Tensor) -> Result<bool> {
    let rest = || model.loss(model.head.forward(hidden.clone())?)?.backward();
    match rest() {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(false),
        outcome => outcome.map(|()| true),
    }
}
// ANCHOR_END: fits

fn retry_inside(trace: &Trace) -> Result<()> {
    let model = setup(trace, SMALL_CARD)?;
    // ANCHOR: retry_inside
    let hidden = model.hidden(4096)?;
    if !fits(&model, &hidden)? {
        trace.step("4096 rows do not fit");
        let has_fitted = fits(&model, &model.hidden(1024)?)?;
        trace.step(if has_fitted { "1024 rows fit" } else { "1024 rows do not fit" });
    }
    // ANCHOR_END: retry_inside
    Ok(())
}

fn retry_after(trace: &Trace) -> Result<()> {
    let model = setup(trace, SMALL_CARD)?;
    // ANCHOR: retry_after
    let attempt = |rows| fits(&model, &model.hidden(rows)?);
    if !attempt(4096)? {
        trace.step("4096 rows do not fit");
        let has_fitted = attempt(1024)?;
        trace.step(if has_fitted { "1024 rows fit" } else { "1024 rows do not fit" });
    }
    // ANCHOR_END: retry_after
    Ok(())
}
