//! A checkpoint saves no attention matrix, but the call still makes one.

use vramlings_engine::prelude::*;
use vramlings_engine::{AttentionOptions, checkpoint};

pub fn attend_in_frames(q: &Tensor, k: &Tensor, v: &Tensor, is_patch: &Tensor) -> Result<Tensor> {
    let (clips, patches) = (q.shape()[0], q.shape()[3]);
    let mask = is_patch.clone().reshape(&[clips, 1, 1, 1, patches])?;
    let attend = move |x: &[Tensor]| {
        x[0].clone().scaled_dot_product_attention(&x[1], &x[2], AttentionOptions::new().mask(&mask))
    };
    checkpoint(attend, &[q, k, v])
}
