//! Whatever made `x` would learn nothing.

use vramlings_engine::checkpoint;
use vramlings_engine::prelude::*;

#[derive(Clone)]
pub struct Block {
    pub widen: nn::Linear,
    pub narrow: nn::Linear,
}

pub fn feed_forward(blocks: &[Block], mut x: Tensor) -> Result<Tensor> {
    x = x.detach();
    for block in blocks {
        let Block { widen, narrow } = block.clone();
        let segment =
            move |inputs: &[Tensor]| narrow.forward(widen.forward(inputs[0].clone())?.gelu()?);
        x = checkpoint(segment, &[&x])?.add(x)?;
    }
    Ok(x)
}
