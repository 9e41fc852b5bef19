//! Fix: each rank should load only its shard of every weight. The shapes are right, and yet every
//! GPU holds the whole model, however many of them there are.
//!
//! Target: the same shards, on `device`, and nothing else stays allocated there. While loading, the
//! device holds at most the shards and one whole weight. The tensors in `file` stay as they are.

use vramlings_engine::prelude::*;

use crate::group::Group;

/// `file` holds the whole weights, on the host. The rows of each divide evenly among the ranks:
/// rank 0 gets the first rows, rank 1 the next, and so on.
pub fn load_shards(file: &[Tensor], group: &Group, device: &Device) -> Result<Vec<Tensor>> {
    // TODO: keep only this rank's rows on the device.
    let mut weights = Vec::new();
    for weight in file {
        weights.push(weight.clone().to(device)?);
    }
    let mut shards = Vec::new();
    for weight in weights {
        let rows = weight.shape()[0] / group.size();
        shards.push(weight.narrow(0, group.rank() * rows, rows)?);
    }
    Ok(shards)
}
