//! One clip has four dimensions.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

pub fn attend_in_frames(q: &Tensor, k: &Tensor, v: &Tensor, is_patch: &Tensor) -> Result<Tensor> {
    let (clips, patches) = (q.shape()[0], q.shape()[3]);
    let mut outputs = Vec::new();
    for clip in 0..clips {
        let of_clip = |x: &Tensor| x.clone().select_at(0, clip);
        let mask = of_clip(is_patch)?.reshape(&[1, patches])?;
        let options = AttentionOptions::new().mask(&mask);
        outputs.push(of_clip(q)?.scaled_dot_product_attention(
            &of_clip(k)?,
            &of_clip(v)?,
            options,
        )?);
    }
    Tensor::stack(&outputs, 0)
}
