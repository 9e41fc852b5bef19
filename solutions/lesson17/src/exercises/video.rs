//! Frames are as independent as heads are, so they can count as more heads.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

pub fn attend_in_frames(q: &Tensor, k: &Tensor, v: &Tensor, is_patch: &Tensor) -> Result<Tensor> {
    let (clips, patches) = (q.shape()[0], q.shape()[3]);
    let mask = is_patch.clone().reshape(&[clips, 1, 1, patches])?;
    let merged = |x: &Tensor| x.clone().flatten(1, 2); // [clips, frames × heads, patches, size]
    let options = AttentionOptions::new().mask(&mask);
    merged(q)?.scaled_dot_product_attention(&merged(k)?, &merged(v)?, options)?.reshape(q.shape())
}
