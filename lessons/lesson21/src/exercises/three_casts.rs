//! Fix: the queries, the keys and the values each have an adapter, and all three read the same input.
//! The adapters are tiny, but after forward their graph holds six times the bytes of that input.
//!
//! Target: the same outputs and gradients, with the adapters still computed in `f32`. After forward,
//! the outputs and their graph hold at most one `f32` copy of `x`, apart from small tensors.

use vramlings_engine::prelude::*;

/// Both matrices are `f32`, and both are trained.
pub struct Adapter {
    pub down: Tensor,
    pub up: Tensor,
}

/// What each adapter adds to its layer's output, in `f32`. `x` is `[tokens, hidden]` in `bf16`, and
/// needs a gradient too, because earlier blocks have adapters of their own.
pub fn changes(x: &Tensor, adapters: &[Adapter]) -> Result<Vec<Tensor>> {
    // TODO: save less for backward.
    let mut changes = Vec::new();
    for adapter in adapters {
        let wide = x.clone().to_dtype(DType::F32)?;
        changes.push(wide.linear(&adapter.down, None)?.linear(&adapter.up, None)?);
    }
    Ok(changes)
}
