//! The cache skips frozen weights, so make the one cast yourself. Every step saves the same one.

use vramlings_engine::autocast;
use vramlings_engine::prelude::*;

pub fn unroll(layer: &nn::Linear, start: &Tensor, steps: usize) -> Result<Tensor> {
    autocast(DType::Bf16, || {
        let weight = layer.weight.get().to_dtype(DType::Bf16)?;
        let mut state = start.clone();
        for _ in 0..steps {
            state = state.linear(&weight, None)?.tanh()?;
        }
        Ok(state)
    })
}
