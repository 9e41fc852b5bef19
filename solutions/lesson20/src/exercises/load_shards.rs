//! Cut on the host, and then move. The move copies only the rows that the view shows.

use vramlings_engine::prelude::*;

use crate::group::Group;

pub fn load_shards(file: &[Tensor], group: &Group, device: &Device) -> Result<Vec<Tensor>> {
    let mut shards = Vec::new();
    for weight in file {
        let rows = weight.shape()[0] / group.size();
        shards.push(weight.clone().narrow(0, group.rank() * rows, rows)?.to(device)?);
    }
    Ok(shards)
}
