//! Fix: a model of house prices should count some sales more than others. Since the weights were
//! added, doubling the batch takes four times the memory, and the weights seem to have no effect.
//!
//! Target: return the mean over the batch of each sale's weight times its squared error, computed
//! on the device, as a tensor that backward can run through. On top of the arguments, the peak is
//! at most eight tensors of `batch` numbers. Do not change the arguments in place.

use vramlings_engine::prelude::*;

/// `prediction` and `price` have the shape `[batch, 1]`, and `weight` has the shape `[batch]`.
pub fn weighted_loss(prediction: Tensor, price: Tensor, weight: Tensor) -> Result<Tensor> {
    // TODO: find the tensor that nobody meant to make.
    let squared_error = prediction.sub(price)?.pow(2.0)?;
    squared_error.mul(weight)?.mean()
}
