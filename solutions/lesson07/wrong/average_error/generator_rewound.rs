//! The next step would get the same noise.

use vramlings_engine::prelude::*;

/// Runs forward and backward, and returns the loss.
pub fn average_error(
    encoder: &nn::Sequential,
    decoder: &nn::Linear,
    pictures: Tensor,
    passes: usize,
) -> Result<f32> {
    let start = pictures.device().rng_state();
    let code = encoder.forward(pictures.clone())?;
    let leaf = code.clone().detach().requires_grad_()?;
    let mut loss = 0.0;
    for _ in 0..passes {
        let noisy = leaf.clone().add(leaf.randn_like()?)?;
        let share = decoder.forward(noisy)?.mse_loss(&pictures)?.div(passes)?;
        share.backward()?;
        loss += share.item()?;
    }
    let gradient = leaf.grad().expect("backward has reached the leaf");
    code.backward_with(BackwardOptions::new().gradient(gradient))?;
    pictures.device().set_rng_state(start);
    Ok(loss)
}
