//! The logarithm of 1 is 0, and that of 0 is −∞. A view of a float mask costs nothing.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

pub fn mix_neighbours(mut x: Tensor, visible: &Tensor, layers: usize) -> Result<Tensor> {
    let (batch, heads, length) = (x.shape()[0], x.shape()[1], x.shape()[2]);
    let mask =
        visible.clone().to_dtype(x.dtype())?.log()?.expand(&[batch, heads, length, length])?;
    for _ in 0..layers {
        x = x.clone().scaled_dot_product_attention(&x, &x, AttentionOptions::new().mask(&mask))?;
    }
    Ok(x)
}
