//! The layer needs no gradient, but `start` does, and it has to pass through the layer.

use vramlings_engine::autocast;
use vramlings_engine::prelude::*;

pub fn unroll(layer: &nn::Linear, start: &Tensor, steps: usize) -> Result<Tensor> {
    autocast(DType::Bf16, || {
        let mut state = start.clone();
        for _ in 0..steps {
            state = no_grad(|| layer.forward(state))?.tanh()?;
        }
        Ok(state)
    })
}
