//! The earlier blocks get no gradient.

use vramlings_engine::prelude::*;

pub struct Adapter {
    pub down: Tensor,
    pub up: Tensor,
}

pub fn changes(x: &Tensor, adapters: &[Adapter]) -> Result<Vec<Tensor>> {
    let wide = x.clone().detach().to_dtype(DType::F32)?;
    let mut changes = Vec::new();
    for adapter in adapters {
        changes.push(wide.clone().linear(&adapter.down, None)?.linear(&adapter.up, None)?);
    }
    Ok(changes)
}
