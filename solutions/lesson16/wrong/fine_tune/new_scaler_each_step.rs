//! A new scaler has forgotten the overflow, so it skips every step.

use vramlings_engine::autocast;
use vramlings_engine::prelude::*;

pub fn fine_tune(
    model: &nn::Sequential,
    x: &Tensor,
    target: &Tensor,
    learning_rate: f32,
) -> Result<Vec<f32>> {
    let mut optimizer = optim::Sgd::new(model.parameters(), learning_rate)?;
    let mut losses = Vec::new();
    for _ in 0..3 {
        let mut scaler = optim::GradScaler::new();
        let loss = autocast(DType::F16, || model.forward(x.clone())?.mse_loss(target))?;
        scaler.scale(&loss)?.backward()?;
        scaler.step(&mut optimizer)?;
        scaler.update()?;
        optimizer.zero_grad();
        losses.push(loss.item()?);
    }
    Ok(losses)
}
