//! Without the largest score taken off first, `exp` overflows.

use vramlings_engine::prelude::*;

/// All three inputs, and the result, are `[heads, length, size]`. Every token may look at every other.
pub fn attend(queries: &Tensor, keys: &Tensor, values: &Tensor) -> Result<Tensor> {
    let scale = (queries.shape()[2] as f32).sqrt();
    let mut pieces = Vec::new();
    for some in queries.clone().chunk(16, 1)? {
        let scores = some.matmul(keys.clone().transpose(1, 2)?)?.div(scale)?;
        let weights = scores.exp()?;
        pieces.push(weights.clone().matmul(values)?.div(weights.sum_dim(2, true)?)?);
    }
    Tensor::cat(&pieces, 1)
}
