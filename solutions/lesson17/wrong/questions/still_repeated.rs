//! The kernel is fused now, but the keys are copied for every head.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

pub fn read_document(q: &Tensor, k: &Tensor, v: &Tensor) -> Result<Tensor> {
    let group = q.shape()[1] / k.shape()[1];
    let k = k.clone().repeat_interleave(group, 1)?;
    let v = v.clone().repeat_interleave(group, 1)?;
    let shape = [q.shape()[0], k.shape()[1], k.shape()[2], k.shape()[3]];
    let (k, v) = (k.expand(&shape)?, v.expand(&shape)?);
    q.clone().scaled_dot_product_attention(&k, &v, AttentionOptions::new())
}
