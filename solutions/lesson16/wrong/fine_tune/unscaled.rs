//! Tiny gradients round to 0 in `f16`.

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
        let loss = autocast(DType::F16, || model.forward(x.clone())?.mse_loss(target))?;
        loss.backward()?;
        optimizer.step()?;
        optimizer.zero_grad();
        losses.push(loss.item()?);
    }
    Ok(losses)
}
