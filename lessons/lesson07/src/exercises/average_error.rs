//! Fix: an autoencoder's loss is its reconstruction error, averaged over many noisy copies of the
//! code. Each pass adds to the peak.
//!
//! Target: the same loss and gradients, from the same noise and on the device, with no more
//! arithmetic in matrix products than now. Only the gradients stay allocated. On top of the models
//! and the pictures, the peak is at most 10 tensors of the pictures' size. The random number
//! generator is left as it is now. Do not change `pictures` in place. Add to any gradients that are
//! already there.

use vramlings_engine::prelude::*;

/// Runs forward and backward, and returns the loss.
pub fn average_error(
    encoder: &nn::Sequential,
    decoder: &nn::Linear,
    pictures: Tensor,
    passes: usize,
) -> Result<f32> {
    // TODO: hold one pass at a time, and still go through the encoder only once.
    let code = encoder.forward(pictures.clone())?;
    let mut loss = Tensor::zeros(&[], pictures.device())?;
    for _ in 0..passes {
        let noisy = code.clone().add(code.randn_like()?)?;
        loss = loss.add(decoder.forward(noisy)?.mse_loss(&pictures)?.div(passes)?)?;
    }
    loss.backward()?;
    loss.item()
}
