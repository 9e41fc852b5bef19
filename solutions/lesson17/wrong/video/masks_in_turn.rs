//! The merged batch has each clip's frames together, but these masks alternate between clips.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

pub fn attend_in_frames(q: &Tensor, k: &Tensor, v: &Tensor, is_patch: &Tensor) -> Result<Tensor> {
    let (clips, patches) = (q.shape()[0], q.shape()[3]);
    let masks = Tensor::cat(&vec![is_patch.clone(); q.shape()[1]], 0)?;
    let mask = masks.reshape(&[clips * q.shape()[1], 1, 1, patches])?;
    let merged = |x: &Tensor| x.clone().flatten(0, 1);
    let options = AttentionOptions::new().mask(&mask);
    merged(q)?.scaled_dot_product_attention(&merged(k)?, &merged(v)?, options)?.reshape(q.shape())
}
