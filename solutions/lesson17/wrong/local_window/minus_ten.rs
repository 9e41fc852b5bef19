//! Taking 10 from a score hides a token only while all the scores are small.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

pub fn mix_neighbours(mut x: Tensor, visible: &Tensor, layers: usize) -> Result<Tensor> {
    let mask = Tensor::full(visible.shape(), 0.0, x.dtype(), x.device())?
        .masked_fill(&visible.clone().logical_not()?, -10.0)?;
    for _ in 0..layers {
        x = x.clone().scaled_dot_product_attention(&x, &x, AttentionOptions::new().mask(&mask))?;
    }
    Ok(x)
}
