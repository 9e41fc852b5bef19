//! The cache now shares one cast, but backward gives the weight a gradient twice that size.

use vramlings_engine::autocast;
use vramlings_engine::prelude::*;

pub fn unroll(layer: &nn::Linear, start: &Tensor, steps: usize) -> Result<Tensor> {
    autocast(DType::Bf16, || {
        layer.weight.get().set_requires_grad(true)?;
        let mut state = start.clone();
        for _ in 0..steps {
            state = layer.forward(state)?.tanh()?;
        }
        Ok(state)
    })
}
