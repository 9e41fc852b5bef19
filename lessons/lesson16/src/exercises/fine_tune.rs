//! Build: this training loop is right, but its activations do not fit. Move it to mixed precision.
//! The card is an old one, which has `f16` and no `bf16`.
//!
//! Target: the model's layers compute in `f16`, and its weights stay `f32`. Each loss, and the
//! change of the weights, are within 5% of what this loop gives. On top of the arguments, the peak
//! is at most nine `f32` tensors like `x`, and nothing stays allocated.
//!
//! The loop must suit every job: in one the weights move far in each step, and in another both the
//! gradients and the updates are tiny. In a third the gradients are so large that they overflow
//! when multiplied by 65,536. There, one of the steps may be skipped.

use vramlings_engine::prelude::*;

/// Takes three steps on one batch, and returns their losses. Every activation has the shape of `x`.
pub fn fine_tune(
    model: &nn::Sequential,
    x: &Tensor,
    target: &Tensor,
    learning_rate: f32,
) -> Result<Vec<f32>> {
    // TODO: compute in f16, and learn the same.
    let mut optimizer = optim::Sgd::new(model.parameters(), learning_rate)?;
    let mut losses = Vec::new();
    for _ in 0..3 {
        let loss = model.forward(x.clone())?.mse_loss(target)?;
        loss.backward()?;
        optimizer.step()?;
        optimizer.zero_grad();
        losses.push(loss.item()?);
    }
    Ok(losses)
}
