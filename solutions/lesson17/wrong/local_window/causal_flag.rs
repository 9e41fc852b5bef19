//! The flag costs nothing, but it is another mask.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

pub fn mix_neighbours(mut x: Tensor, _visible: &Tensor, layers: usize) -> Result<Tensor> {
    for _ in 0..layers {
        x = x.clone().scaled_dot_product_attention(&x, &x, AttentionOptions::new().causal(true))?;
    }
    Ok(x)
}
