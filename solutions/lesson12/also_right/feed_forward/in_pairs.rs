//! Two blocks to a segment.

use vramlings_engine::checkpoint;
use vramlings_engine::prelude::*;

#[derive(Clone)]
pub struct Block {
    pub widen: nn::Linear,
    pub narrow: nn::Linear,
}

pub fn feed_forward(blocks: &[Block], mut x: Tensor) -> Result<Tensor> {
    for group in blocks.chunks(2) {
        let group = group.to_vec();
        let segment = move |inputs: &[Tensor]| {
            let mut x = inputs[0].clone();
            for block in &group {
                x = block.narrow.forward(block.widen.forward(x.clone())?.gelu()?)?.add(x)?;
            }
            Ok(x)
        };
        x = checkpoint(segment, &[&x])?;
    }
    Ok(x)
}
