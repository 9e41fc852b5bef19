//! Each copy is smaller, but every layer still makes its own.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

pub fn mix_neighbours(mut x: Tensor, visible: &Tensor, layers: usize) -> Result<Tensor> {
    for _ in 0..layers {
        x = x.clone().scaled_dot_product_attention(
            &x,
            &x,
            AttentionOptions::new().mask(visible),
        )?;
    }
    Ok(x)
}
