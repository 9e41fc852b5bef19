//! Returns a column, which a comparison with the labels would broadcast to a square.

use vramlings_engine::prelude::*;

pub fn next_words(model: &nn::Sequential, x: &Tensor, labels: &Tensor) -> Result<Tensor> {
    let logits = model.forward(x.clone())?;
    let words = logits.clone().argmax(1, true)?;
    let loss = logits.cross_entropy(labels)?;
    loss.backward()?;
    Ok(words)
}
