//! A gradient of all zeros is divided by its norm, and becomes NaN.

use vramlings_engine::prelude::*;

use crate::group::Group;

pub fn clip(shards: &mut [Tensor], max_norm: f32, group: &Group) -> Result<f32> {
    let mut squares = Tensor::zeros(&[1], shards[0].device())?;
    for shard in shards.iter() {
        squares.add_(shard.clone().pow(2.0)?.sum()?)?;
    }
    group.all_reduce(&mut squares)?;
    let norm = squares.sqrt()?.item()?;

    for shard in shards {
        shard.mul_(norm.min(max_norm) / norm)?;
    }
    Ok(norm)
}
