//! The type is `f32` again afterwards, but the digits that were rounded away are gone.

use vramlings_engine::autocast;
use vramlings_engine::prelude::*;

pub fn unroll(layer: &nn::Linear, start: &Tensor, steps: usize) -> Result<Tensor> {
    autocast(DType::Bf16, || {
        layer.to_dtype(DType::Bf16)?;
        let mut state = start.clone();
        for _ in 0..steps {
            state = layer.forward(state)?.tanh()?;
        }
        layer.to_dtype(DType::F32)?;
        Ok(state)
    })
}
