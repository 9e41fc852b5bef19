//! Half of the matrices are still inputs of a checkpoint.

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
        let (group, widen) = (group.clone(), group.all_gather(&block.widen)?);
        let segment = move |inputs: &[Tensor]| {
            residual_mlp(&inputs[0], &inputs[1], &group.all_gather(&inputs[2])?)
        };
        x = checkpoint(segment, &[&x, &widen, &block.narrow])?;
    }
    Ok(x)
}
