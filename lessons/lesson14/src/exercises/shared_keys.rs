//! Fix: to shrink its cache, a model lets all the heads share one set of keys and values
//! (multi-query attention). The cache did shrink. But each new token needs, for a moment, as much
//! room as if every head had its own.
//!
//! Target: the same result, computed on the device. On top of the inputs, the peak is at most three
//! tensors of scores, `[batch, heads, length]`, and three of the result's size. The scores can be
//! large. Do not change `queries` in place.

use vramlings_engine::prelude::*;

/// `queries` and the result are `[batch, heads, size]`. `keys` and `values` are `[batch, length, size]`.
pub fn attend(queries: Tensor, keys: &Tensor, values: &Tensor) -> Result<Tensor> {
    // TODO: two of these steps copy, though neither says so.
    let queries = queries.unsqueeze(2)?; // [batch, heads, 1, size]
    let keys = keys.clone().unsqueeze(1)?; // [batch, 1, length, size]
    let values = values.clone().unsqueeze(1)?;
    let scores = queries.matmul(keys.transpose(2, 3)?)?; // [batch, heads, 1, length]
    scores.softmax(-1)?.matmul(values)?.squeeze(2)
}
