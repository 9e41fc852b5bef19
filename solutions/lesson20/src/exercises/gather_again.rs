//! The checkpoint's inputs are now the shards, and backward gathers the matrices again.

use vramlings_engine::checkpoint;
use vramlings_engine::prelude::*;

use crate::group::Group;

pub struct Block {
    pub widen: Tensor,
    pub narrow: Tensor,
}

fn residual_mlp(x: &Tensor, widen: &Tensor, narrow: &Tensor) -> Result<Tensor> {
    x.clone().linear(widen, None)?.gelu()?.linear(narrow, None)?.add(x)
}

pub fn forward(blocks: &[Block], mut x: Tensor, group: &Group) -> Result<Tensor> {
    for block in blocks {
        let group = group.clone();
        let segment = move |inputs: &[Tensor]| {
            let widen = group.all_gather(&inputs[1])?;
            let narrow = group.all_gather(&inputs[2])?;
            residual_mlp(&inputs[0], &widen, &narrow)
        };
        x = checkpoint(segment, &[&x, &block.widen, &block.narrow])?;
    }
    Ok(x)
}
