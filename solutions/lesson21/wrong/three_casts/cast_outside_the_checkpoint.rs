//! A checkpoint keeps its inputs, and each of these is a copy.

use vramlings_engine::checkpoint;
use vramlings_engine::prelude::*;

pub struct Adapter {
    pub down: Tensor,
    pub up: Tensor,
}

pub fn changes(x: &Tensor, adapters: &[Adapter]) -> Result<Vec<Tensor>> {
    let mut changes = Vec::new();
    for adapter in adapters {
        let wide = x.clone().to_dtype(DType::F32)?;
        let segment = |inputs: &[Tensor]| inputs[0].clone().linear(&inputs[1], None);
        changes.push(checkpoint(segment, &[&wide, &adapter.down])?.linear(&adapter.up, None)?);
    }
    Ok(changes)
}
