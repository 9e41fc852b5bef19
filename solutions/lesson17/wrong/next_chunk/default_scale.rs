//! This model does not scale by the root of the head size.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

pub fn attend(queries: &Tensor, keys: &Tensor, values: &Tensor, _scale: f32) -> Result<Tensor> {
    let (new, length) = (queries.shape()[2], values.shape()[2]);
    let earlier = (length - new) as i64;
    let visible = Tensor::full(&[new, length], 1.0, DType::Bool, keys.device())?.tril(earlier)?;
    let keys = keys.clone().transpose(2, 3)?.contiguous()?;
    let options = AttentionOptions::new().mask(&visible);
    queries.clone().scaled_dot_product_attention(&keys, values, options)
}
