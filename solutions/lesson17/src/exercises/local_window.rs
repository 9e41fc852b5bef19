//! A mask in the query's type is saved as it is, so all the layers share it.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

pub fn mix_neighbours(mut x: Tensor, visible: &Tensor, layers: usize) -> Result<Tensor> {
    let mask = Tensor::full(visible.shape(), 0.0, x.dtype(), x.device())?
        .masked_fill(&visible.clone().logical_not()?, f64::NEG_INFINITY)?;
    for _ in 0..layers {
        x = x.clone().scaled_dot_product_attention(&x, &x, AttentionOptions::new().mask(&mask))?;
    }
    Ok(x)
}
