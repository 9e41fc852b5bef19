//! Without a transpose, the queries of one head end up with the keys of another.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

pub fn read_document(q: &Tensor, k: &Tensor, v: &Tensor) -> Result<Tensor> {
    let all = q.clone().reshape(&[1, q.shape()[1], Tensor::INFER, q.shape()[3]])?;
    all.scaled_dot_product_attention(k, v, AttentionOptions::new())?.reshape(q.shape())
}
