//! The whole matrices wait on the host.

use vramlings_engine::prelude::*;
use vramlings_engine::save_on_cpu;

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
        let widen = group.all_gather(&block.widen)?;
        let narrow = group.all_gather(&block.narrow)?;
        x = save_on_cpu(|| residual_mlp(&x, &widen, &narrow))?;
    }
    Ok(x)
}
