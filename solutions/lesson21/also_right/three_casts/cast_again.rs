//! With the cast in a checkpoint, no copy is kept at all.

use vramlings_engine::checkpoint;
use vramlings_engine::prelude::*;

pub struct Adapter {
    pub down: Tensor,
    pub up: Tensor,
}

pub fn changes(x: &Tensor, adapters: &[Adapter]) -> Result<Vec<Tensor>> {
    let mut changes = Vec::new();
    for adapter in adapters {
        let segment =
            |inputs: &[Tensor]| inputs[0].clone().to_dtype(DType::F32)?.linear(&inputs[1], None);
        changes.push(checkpoint(segment, &[x, &adapter.down])?.linear(&adapter.up, None)?);
    }
    Ok(changes)
}
