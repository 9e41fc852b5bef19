//! A tiny learning rate still moves the weights.

use vramlings_engine::prelude::*;

pub fn rehearse(
    model: &nn::Sequential,
    device: &Device,
    train_step: impl Fn(&mut optim::Adam) -> Result<()>,
) -> Result<usize> {
    device.reset_peak_memory_stats();
    let mut optimizer = optim::Adam::new(model.parameters(), 1e-7)?;
    train_step(&mut optimizer)?;
    train_step(&mut optimizer)?;
    model.zero_grad();
    Ok(device.max_memory_allocated())
}
