//! The whole model is on the device before it is cut.

use vramlings_engine::prelude::*;

use crate::group::Group;

pub fn load_shards(file: &[Tensor], group: &Group, device: &Device) -> Result<Vec<Tensor>> {
    let mut weights = Vec::new();
    for weight in file {
        weights.push(weight.clone().to(device)?);
    }
    let mut shards = Vec::new();
    for weight in weights {
        let rows = weight.shape()[0] / group.size();
        shards.push(weight.narrow(0, group.rank() * rows, rows)?.copy()?);
    }
    Ok(shards)
}
