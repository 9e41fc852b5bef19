//! A checkpoint saves no cast. Backward makes each one again, under the same autocast setting.

use vramlings_engine::autocast;
use vramlings_engine::prelude::*;

pub fn unroll(layer: &nn::Linear, start: &Tensor, steps: usize) -> Result<Tensor> {
    autocast(DType::Bf16, || {
        let step = nn::Sequential::new().then(layer.clone()).then(nn::Tanh);
        let mut state = start.clone();
        for _ in 0..steps {
            state = nn::checkpoint_layer(&step, state)?;
        }
        Ok(state)
    })
}
