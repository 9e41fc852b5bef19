//! The batch still broadcasts, so the call falls back, and repeats the keys itself.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

pub fn read_document(q: &Tensor, k: &Tensor, v: &Tensor) -> Result<Tensor> {
    q.clone().scaled_dot_product_attention(k, v, AttentionOptions::new())
}
