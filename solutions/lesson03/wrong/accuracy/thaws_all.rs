//! Freezes the model, and then also thaws the weights that came frozen.

use vramlings_engine::prelude::*;

pub fn accuracy(
    model: &nn::Sequential,
    batches: impl Iterator<Item = Result<(Tensor, Tensor)>>,
) -> Result<f32> {
    let was_training = model.is_training();
    model.eval();
    model.parameters().iter().try_for_each(|weight| weight.set_requires_grad(false))?;
    let (mut right, mut rows) = (0, 0);
    for batch in batches {
        let (x, labels) = batch?;
        let scores = model.forward(x)?;
        right += count_right(scores, &labels)?;
        rows += labels.numel();
    }
    model.parameters().iter().try_for_each(|weight| weight.set_requires_grad(true))?;
    if was_training {
        model.train();
    }
    Ok(right as f32 / rows as f32)
}

fn count_right(scores: Tensor, labels: &Tensor) -> Result<usize> {
    let guesses = scores.argmax(1, false)?.to_indices()?;
    Ok(guesses.iter().zip(labels.to_indices()?).filter(|&(&guess, label)| guess == label).count())
}
