//! All three products save the same copy, which is counted once.

use vramlings_engine::prelude::*;

pub struct Adapter {
    pub down: Tensor,
    pub up: Tensor,
}

pub fn changes(x: &Tensor, adapters: &[Adapter]) -> Result<Vec<Tensor>> {
    let wide = x.clone().to_dtype(DType::F32)?;
    let mut changes = Vec::new();
    for adapter in adapters {
        changes.push(wide.clone().linear(&adapter.down, None)?.linear(&adapter.up, None)?);
    }
    Ok(changes)
}
