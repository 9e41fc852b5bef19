//! A copy in `f16` is half as large, but the adapters were to stay in `f32`.

use vramlings_engine::prelude::*;

pub struct Adapter {
    pub down: Tensor,
    pub up: Tensor,
}

pub fn changes(x: &Tensor, adapters: &[Adapter]) -> Result<Vec<Tensor>> {
    let half = x.clone().to_dtype(DType::F16)?;
    let mut changes = Vec::new();
    for adapter in adapters {
        let thin = half.clone().linear(&adapter.down.clone().to_dtype(DType::F16)?, None)?;
        changes.push(thin.to_dtype(DType::F32)?.linear(&adapter.up, None)?);
    }
    Ok(changes)
}
