//! Fix: a language model's training step also returns the word that it would have picked for each
//! position. Since that was added, the step needs a third more room.
//!
//! Target: the same gradients and the same words, on the device. On top of the model and the batch,
//! the peak is at most three and a half tensors of the logits' size. Add to any gradients that are
//! already there.

use vramlings_engine::prelude::*;

/// Runs backward, and returns the index of the highest logit in each row.
pub fn next_words(model: &nn::Sequential, x: &Tensor, labels: &Tensor) -> Result<Tensor> {
    // TODO: do the same in less room.
    let logits = model.forward(x.clone())?;
    let loss = logits.clone().cross_entropy(labels)?;
    loss.backward()?;
    logits.argmax(1, false)
}
