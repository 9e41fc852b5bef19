//! Weighs a graph even for a caller who has turned grad mode off.

use vramlings_engine::enable_grad;
use vramlings_engine::prelude::*;

pub struct Cost {
    pub held: usize,
    pub peak: usize,
}

pub fn weigh(device: &Device, forward: impl FnOnce() -> Result<Tensor>) -> Result<Cost> {
    device.reset_peak_memory_stats();
    let before = device.memory_allocated();
    let output = enable_grad(forward)?;
    let peak = device.max_memory_allocated() - before;

    let with_output = device.memory_allocated();
    drop(output);
    Ok(Cost { held: with_output - device.memory_allocated(), peak })
}
