//! Build: attention over a long document, at inference. Nothing needs a gradient, so nothing is
//! saved, and still the scores do not fit.
//!
//! Target: the same result, computed on the device. On top of the inputs, the peak is at most three
//! tensors of the result's size and a quarter of the attention matrix, `[heads, length, length]`.
//! `length` is over 200, and not a round number. The scores can be large.

use vramlings_engine::prelude::*;

/// All three inputs, and the result, are `[heads, length, size]`. Every token may look at every other.
pub fn attend(queries: &Tensor, keys: &Tensor, values: &Tensor) -> Result<Tensor> {
    // TODO: never hold the whole attention matrix.
    let scale = (queries.shape()[2] as f32).sqrt();
    let scores = queries.clone().matmul(keys.clone().transpose(1, 2)?)?.div(scale)?;
    scores.softmax(-1)?.matmul(values)
}
