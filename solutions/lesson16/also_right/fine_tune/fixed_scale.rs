//! With plain SGD, a fixed scale can be taken out of the learning rate.

use vramlings_engine::autocast;
use vramlings_engine::prelude::*;

const SCALE: f32 = 16384.0;

pub fn fine_tune(
    model: &nn::Sequential,
    x: &Tensor,
    target: &Tensor,
    learning_rate: f32,
) -> Result<Vec<f32>> {
    let mut optimizer = optim::Sgd::new(model.parameters(), learning_rate / SCALE)?;
    let mut losses = Vec::new();
    for _ in 0..3 {
        let loss = autocast(DType::F16, || model.forward(x.clone())?.mse_loss(target))?;
        loss.clone().mul(SCALE)?.backward()?;
        optimizer.step()?;
        optimizer.zero_grad();
        losses.push(loss.item()?);
    }
    Ok(losses)
}
