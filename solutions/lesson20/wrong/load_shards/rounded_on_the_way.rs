//! Half as many bytes travel, but the shards are no longer the weights in the file.

use vramlings_engine::prelude::*;

use crate::group::Group;

pub fn load_shards(file: &[Tensor], group: &Group, device: &Device) -> Result<Vec<Tensor>> {
    let mut shards = Vec::new();
    for weight in file {
        let rows = weight.shape()[0] / group.size();
        let shard = weight.clone().narrow(0, group.rank() * rows, rows)?.to_dtype(DType::F16)?;
        shards.push(shard.to(device)?.to_dtype(DType::F32)?);
    }
    Ok(shards)
}
