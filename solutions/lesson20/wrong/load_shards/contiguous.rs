//! Whole rows are contiguous already, so nothing is copied.

use vramlings_engine::prelude::*;

use crate::group::Group;

pub fn load_shards(file: &[Tensor], group: &Group, device: &Device) -> Result<Vec<Tensor>> {
    let mut shards = Vec::new();
    for weight in file {
        let rows = weight.shape()[0] / group.size();
        shards.push(weight.clone().to(device)?.narrow(0, group.rank() * rows, rows)?.contiguous()?);
    }
    Ok(shards)
}
