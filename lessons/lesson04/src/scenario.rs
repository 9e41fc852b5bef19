//! An LSTM reads a long sequence in batches, and its state carries the graph from batch to batch.

use vramlings_engine::prelude::*;
use vramlings_harness::{Program, Trace};

pub const PROGRAMS: &[Program] = &[
    Program::new("broken", "training detaches the state, and validation forgets to", broken),
    Program::new("only_h", "detach h, but not c", only_h),
    Program::new("retained", "train without detaching, and silence the error", retained),
    Program::new("fixed", "detach both halves of the state", fixed),
    Program::new("windows", "learn a task with three lengths of window", windows),
];

// ANCHOR: setup
/// Four time steps of 1024 sequences, with 64 features each.
const BATCH: [usize; 3] = [4, 1024, 64];

/// A card of 64 MiB, with an LSTM on it.
fn setup(trace: &Trace) -> Result<(Device, nn::Lstm)> {
    let device = trace.device_with(|card| card.capacity(64 * MIB))?;
    let lstm = nn::Lstm::new(64, 64, &device)?;
    trace.step("model");
    Ok((device, lstm))
}

/// Reads the next batch from the state `(h, c)`. It returns a loss and the new state.
fn read_batch(
    lstm: &nn::Lstm,
    state: (Tensor, Tensor),
    device: &Device,
) -> Result<(Tensor, (Tensor, Tensor))> {
    let (outputs, (h, c)) = lstm.forward(Tensor::randn(&BATCH, device)?, state)?;
    let loss = outputs.mean()?;
    Ok((loss, (h.named("h"), c.named("c"))))
}
// ANCHOR_END: setup

fn broken(trace: &Trace) -> Result<()> {
    let (device, lstm) = setup(trace)?;
    // ANCHOR: broken
    let (mut h, mut c) = lstm.zero_state(1024)?;
    for batch in 1..=3 {
        let loss;
        (loss, (h, c)) = read_batch(&lstm, (h.detach(), c.detach()), &device)?;
        loss.backward()?;
        trace.step(format!("train {batch}"));
    }
    for batch in 1..=10 {
        (_, (h, c)) = read_batch(&lstm, (h, c), &device)?;
        trace.step(format!("validate {batch}"));
    }
    // ANCHOR_END: broken
    Ok(())
}

fn only_h(trace: &Trace) -> Result<()> {
    let (device, lstm) = setup(trace)?;
    let (mut h, mut c) = lstm.zero_state(1024)?;
    // ANCHOR: only_h
    for batch in 1..=3 {
        (_, (h, c)) = read_batch(&lstm, (h.detach(), c), &device)?;
        trace.step(format!("validate {batch}"));
    }
    // ANCHOR_END: only_h
    Ok(())
}

fn retained(trace: &Trace) -> Result<()> {
    let (device, lstm) = setup(trace)?;
    let (mut h, mut c) = lstm.zero_state(1024)?;
    // ANCHOR: retained
    for batch in 1..=3 {
        let loss;
        (loss, (h, c)) = read_batch(&lstm, (h, c), &device)?;
        loss.backward_with(BackwardOptions::new().retain_graph(true))?;
        trace.step(format!("train {batch}"));
    }
    // ANCHOR_END: retained
    Ok(())
}

fn fixed(trace: &Trace) -> Result<()> {
    let (device, lstm) = setup(trace)?;
    let (mut h, mut c) = lstm.zero_state(1024)?;
    // ANCHOR: fixed
    for batch in 1..=4 {
        (_, (h, c)) = read_batch(&lstm, (h, c), &device)?;
        (h, c) = (h.detach(), c.detach());
        trace.step(format!("validate {batch}"));
    }
    // ANCHOR_END: fixed
    Ok(())
}

const SYMBOLS: usize = 4;
const SEQUENCES: usize = 32;
const HIDDEN: usize = 32;
/// The task is to say, at every step, the symbol that came this many steps earlier.
pub const DELAY: usize = 4;
/// Every window length trains on this many steps, in `QUARTERS` parts.
const STEPS: usize = 2560;
const QUARTERS: usize = 4;
pub const WINDOWS: [usize; 3] = [2, 16, 32];

fn windows(trace: &Trace) -> Result<()> {
    let device = trace.device()?;
    for window in WINDOWS {
        let losses = learn_to_echo(window, &device)?;
        trace.step(format!("window {window}"));
        trace.note(format!("loss in each quarter of the run: {losses:.1?}"));
    }
    Ok(())
}

/// Trains a new model, and returns its mean loss in each quarter of the run. No symbol is read
/// twice, so the loss is always on new data.
pub fn learn_to_echo(window: usize, device: &Device) -> Result<[f32; QUARTERS]> {
    device.manual_seed(0);
    let embedding = nn::Embedding::new(SYMBOLS, 8, device)?;
    let lstm = nn::Lstm::new(8, HIDDEN, device)?;
    let head = nn::Linear::new(HIDDEN, SYMBOLS, device)?;
    let weights = [embedding.parameters(), lstm.parameters(), head.parameters()].concat();
    let mut optimizer = optim::Adam::new(weights, 0.02)?;
    let host = Device::cpu();
    host.manual_seed(1);
    let text = Tensor::randint(SYMBOLS, &[DELAY + STEPS, SEQUENCES], &host)?;
    let piece = |start| text.clone().narrow(0, start, window)?.to(device);
    let mut losses = [0.0; QUARTERS];

    // ANCHOR: truncated
    let mut state = lstm.zero_state(SEQUENCES)?;
    for start in (0..STEPS).step_by(window) {
        let (outputs, (h, c)) = lstm.forward(embedding.forward(piece(start + DELAY)?)?, state)?;
        state = (h.detach(), c.detach());
        let scores = head.forward(outputs.reshape(&[window * SEQUENCES, HIDDEN])?)?;
        let loss = scores.cross_entropy(piece(start)?.reshape(&[window * SEQUENCES])?)?;
        loss.backward()?;
        optimizer.step()?;
        optimizer.zero_grad();
        losses[start * QUARTERS / STEPS] += loss.item()?;
    }
    // ANCHOR_END: truncated
    Ok(losses.map(|sum| sum / (STEPS / QUARTERS / window) as f32))
}
