//! The cache is never emptied, so every step computes with the first step's weights.

use vramlings_engine::autocast;
use vramlings_engine::prelude::*;

pub fn fine_tune(
    model: &nn::Sequential,
    x: &Tensor,
    target: &Tensor,
    learning_rate: f32,
) -> Result<Vec<f32>> {
    let mut optimizer = optim::Sgd::new(model.parameters(), learning_rate)?;
    let mut scaler = optim::GradScaler::new();
    let mut losses = Vec::new();
    autocast(DType::F16, || {
        for _ in 0..3 {
            let loss = model.forward(x.clone())?.mse_loss(target)?;
            scaler.scale(&loss)?.backward()?;
            scaler.step(&mut optimizer)?;
            scaler.update()?;
            optimizer.zero_grad();
            losses.push(loss.item()?);
        }
        Ok(losses)
    })
}
