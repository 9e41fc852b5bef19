//! A single query needs no mask, if it is given only the keys that it may see.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

pub fn attend(queries: &Tensor, keys: &Tensor, values: &Tensor, scale: f32) -> Result<Tensor> {
    let (new, length) = (queries.shape()[2], values.shape()[2]);
    let keys = keys.clone().transpose(2, 3)?.contiguous()?;
    let mut outputs = Vec::new();
    for token in 0..new {
        let seen = |x: &Tensor| x.clone().narrow(2, 0, length - new + token + 1);
        let query = queries.clone().narrow(2, token, 1)?;
        let options = AttentionOptions::new().scale(scale);
        outputs.push(query.scaled_dot_product_attention(&seen(&keys)?, &seen(values)?, options)?);
    }
    Tensor::cat(&outputs, 2)
}
