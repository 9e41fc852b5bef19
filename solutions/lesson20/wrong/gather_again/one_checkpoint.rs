//! Backward gathers the whole model at once.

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

pub fn forward(blocks: &[Block], x: Tensor, group: &Group) -> Result<Tensor> {
    let mut inputs = vec![&x];
    inputs.extend(blocks.iter().flat_map(|block| [&block.widen, &block.narrow]));
    let group = group.clone();
    let segment = move |inputs: &[Tensor]| {
        inputs[1..].chunks(2).try_fold(inputs[0].clone(), |x, pair| {
            residual_mlp(&x, &group.all_gather(&pair[0])?, &group.all_gather(&pair[1])?)
        })
    };
    checkpoint(segment, &inputs)
}
