//! Build: a function that measures accuracy, and is safe to call at any moment: in the middle of
//! training, with gradients half accumulated, or on a finished model in eval mode.
//!
//! The model has dropout and batch norm. `batches` loads `(x, labels)` each time it is asked, and
//! the last batch is shorter than the others.
//!
//! Target: the share of rows that the model gets right in eval mode, computed on the device. The
//! model is left just as it was: mode, gradients, running statistics and trainable weights. Nothing
//! stays allocated, and the peak on top of what was there is at most three hidden activations. Grad
//! mode may be on or off: leave it as you found it.

use vramlings_engine::prelude::*;

pub fn accuracy(
    model: &nn::Sequential,
    batches: impl Iterator<Item = Result<(Tensor, Tensor)>>,
) -> Result<f32> {
    // TODO: this gives the right figure, but needs too much room, and changes the model.
    model.eval();
    let (mut right, mut rows) = (0, 0);
    for batch in batches {
        let (x, labels) = batch?;
        let scores = model.forward(x)?;
        right += count_right(scores, &labels)?;
        rows += labels.numel();
    }
    Ok(right as f32 / rows as f32)
}

/// In how many rows the label has the highest score.
fn count_right(scores: Tensor, labels: &Tensor) -> Result<usize> {
    let guesses = scores.argmax(1, false)?.to_indices()?;
    Ok(guesses.iter().zip(labels.to_indices()?).filter(|&(&guess, label)| guess == label).count())
}
