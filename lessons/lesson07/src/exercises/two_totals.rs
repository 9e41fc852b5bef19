//! Build: a rain model guesses many times with dropout on. Its loss rewards a mean guess that is
//! near the truth, and a variance that is honest about the error.
//!
//! Target: the same loss and gradients, from the same dropout masks, with the model run on the
//! device. The random number generator is left as it is now. Only the gradients stay allocated. On
//! top of the model and the arguments, the peak is at most 22 tensors of the size of `truth`. Add
//! to any gradients that are already there.

use vramlings_engine::prelude::*;

/// Runs forward and backward, and returns the loss.
pub fn train_on(model: &nn::Sequential, x: &Tensor, truth: &Tensor, passes: usize) -> Result<f32> {
    // TODO: this keeps a graph for every pass.
    let (mut sum, mut squares) = (truth.zeros_like()?, truth.zeros_like()?);
    for _ in 0..passes {
        let guess = model.forward(x.clone())?;
        sum = sum.add(&guess)?;
        squares = squares.add(guess.pow(2.0)?)?;
    }
    let loss = surprise(sum, squares, truth, passes)?;
    loss.backward()?;
    loss.item()
}

/// The negative log-likelihood of the truth under a Gaussian, but for constants.
fn surprise(sum: Tensor, squares: Tensor, truth: &Tensor, passes: usize) -> Result<Tensor> {
    let mean = sum.div(passes)?;
    let variance = squares.div(passes)?.sub(mean.clone().pow(2.0)?)?.add(0.1)?;
    mean.sub(truth)?.pow(2.0)?.div(&variance)?.add(variance.log()?)?.mean()
}
