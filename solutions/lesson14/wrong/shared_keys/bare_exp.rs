//! Without the largest score taken off first, `exp` overflows.

use vramlings_engine::prelude::*;

/// `queries` and the result are `[batch, heads, size]`. `keys` and `values` are `[batch, length, size]`.
pub fn attend(queries: Tensor, keys: &Tensor, values: &Tensor) -> Result<Tensor> {
    let scores = queries.matmul(keys.clone().transpose(1, 2)?)?; // [batch, heads, length]
    let weights = scores.exp()?;
    weights.clone().matmul(values)?.div(weights.sum_dim(2, true)?)
}
