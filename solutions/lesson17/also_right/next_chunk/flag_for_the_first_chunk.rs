//! In the first chunk the queries are the first tokens, so there the flag is right.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

pub fn attend(queries: &Tensor, keys: &Tensor, values: &Tensor, scale: f32) -> Result<Tensor> {
    let (new, length) = (queries.shape()[2], values.shape()[2]);
    let earlier = (length - new) as i64;
    if earlier == 0 {
        let keys = keys.clone().transpose(2, 3)?.contiguous()?;
        let options = AttentionOptions::new().causal(true).scale(scale);
        return queries.clone().scaled_dot_product_attention(&keys, values, options);
    }
    let visible = Tensor::full(&[new, length], 1.0, DType::Bool, keys.device())?.tril(earlier)?;
    let keys = keys.clone().transpose(2, 3)?.contiguous()?;
    let options = AttentionOptions::new().mask(&visible).scale(scale);
    queries.clone().scaled_dot_product_attention(&keys, values, options)
}
