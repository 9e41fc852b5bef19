//! Half of the attention matrix is still too much.

use vramlings_engine::prelude::*;

/// All three inputs, and the result, are `[heads, length, size]`. Every token may look at every other.
pub fn attend(queries: &Tensor, keys: &Tensor, values: &Tensor) -> Result<Tensor> {
    let scale = (queries.shape()[2] as f32).sqrt();
    let mut pieces = Vec::new();
    for some in queries.clone().chunk(2, 1)? {
        let scores = some.matmul(keys.clone().transpose(1, 2)?)?.div(scale)?;
        pieces.push(scores.softmax(-1)?.matmul(values)?);
    }
    Tensor::cat(&pieces, 1)
}
