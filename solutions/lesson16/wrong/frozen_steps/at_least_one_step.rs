//! The first step is taken before the loop, even if `steps` is 0.

use vramlings_engine::autocast;
use vramlings_engine::prelude::*;

pub fn unroll(layer: &nn::Linear, start: &Tensor, steps: usize) -> Result<Tensor> {
    autocast(DType::Bf16, || {
        let weight = layer.weight.get().to_dtype(DType::Bf16)?;
        let mut state = start.clone().linear(&weight, None)?.tanh()?;
        for _ in 1..steps {
            state = state.linear(&weight, None)?.tanh()?;
        }
        Ok(state)
    })
}
