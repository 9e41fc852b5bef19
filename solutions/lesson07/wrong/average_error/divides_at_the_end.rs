//! Averages the gradients afterwards, and with them those that were already there.

use vramlings_engine::prelude::*;

pub fn average_error(
    encoder: &nn::Sequential,
    decoder: &nn::Linear,
    pictures: Tensor,
    passes: usize,
) -> Result<f32> {
    let code = encoder.forward(pictures.clone())?;
    let leaf = code.clone().detach().requires_grad_()?;
    let mut loss = 0.0;
    for _ in 0..passes {
        let noisy = leaf.clone().add(leaf.randn_like()?)?;
        let share = decoder.forward(noisy)?.mse_loss(&pictures)?;
        share.backward()?;
        loss += share.item()?;
    }
    let gradient = leaf.grad().expect("backward has reached the leaf");
    code.backward_with(BackwardOptions::new().gradient(gradient))?;
    for weight in [encoder.parameters(), decoder.parameters()].concat() {
        weight.grad().expect("backward has reached the weights").div_(passes)?;
    }
    Ok(loss / passes as f32)
}
