//! The flag takes the queries for the first tokens, and these are the last.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

pub fn attend(queries: &Tensor, keys: &Tensor, values: &Tensor, scale: f32) -> Result<Tensor> {
    let keys = keys.clone().transpose(2, 3)?.contiguous()?;
    let options = AttentionOptions::new().causal(true).scale(scale);
    queries.clone().scaled_dot_product_attention(&keys, values, options)
}
