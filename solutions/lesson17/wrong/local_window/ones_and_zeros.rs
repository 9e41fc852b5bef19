//! A float mask is added to the scores, so a 0 hides nothing.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

pub fn mix_neighbours(mut x: Tensor, visible: &Tensor, layers: usize) -> Result<Tensor> {
    let mask = visible.clone().to_dtype(x.dtype())?;
    for _ in 0..layers {
        x = x.clone().scaled_dot_product_attention(&x, &x, AttentionOptions::new().mask(&mask))?;
    }
    Ok(x)
}
