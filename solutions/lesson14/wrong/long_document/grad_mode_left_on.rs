//! Turns grad mode on at the end, even for a caller that had it off.

use vramlings_engine::prelude::*;

/// All three inputs, and the result, are `[heads, length, size]`. Every token may look at every other.
pub fn attend(queries: &Tensor, keys: &Tensor, values: &Tensor) -> Result<Tensor> {
    let scale = (queries.shape()[2] as f32).sqrt();
    set_grad_enabled(false);
    let mut pieces = Vec::new();
    for some in queries.clone().chunk(16, 1)? {
        let scores = some.matmul(keys.clone().transpose(1, 2)?)?.div(scale)?;
        pieces.push(scores.softmax(-1)?.matmul(values)?);
    }
    set_grad_enabled(true);
    Tensor::cat(&pieces, 1)
}
