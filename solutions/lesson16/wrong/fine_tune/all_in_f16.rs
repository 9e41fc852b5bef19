//! Weights in `f16` are too coarse for a tiny update, even if they end as `f32` again.

use vramlings_engine::autocast;
use vramlings_engine::prelude::*;

pub fn fine_tune(
    model: &nn::Sequential,
    x: &Tensor,
    target: &Tensor,
    learning_rate: f32,
) -> Result<Vec<f32>> {
    model.to_dtype(DType::F16)?;
    let mut optimizer = optim::Sgd::new(model.parameters(), learning_rate / 16384.0)?;
    let mut losses = Vec::new();
    for _ in 0..3 {
        let loss = autocast(DType::F16, || model.forward(x.clone())?.mse_loss(target))?;
        loss.clone().mul(16384.0)?.backward()?;
        optimizer.step()?;
        optimizer.zero_grad();
        losses.push(loss.item()?);
    }
    drop(optimizer);
    model.to_dtype(DType::F32)?;
    Ok(losses)
}
