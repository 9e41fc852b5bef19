//! The kernel shares the heads by itself, and a view gives the keys the batch size that it needs.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

pub fn read_document(q: &Tensor, k: &Tensor, v: &Tensor) -> Result<Tensor> {
    let shape = [q.shape()[0], k.shape()[1], k.shape()[2], k.shape()[3]];
    let (k, v) = (k.clone().expand(&shape)?, v.clone().expand(&shape)?);
    q.clone().scaled_dot_product_attention(&k, &v, AttentionOptions::new())
}
