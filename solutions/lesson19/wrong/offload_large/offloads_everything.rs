//! There is no cycle, but the small tensors travel too.

use vramlings_engine::prelude::*;
use vramlings_engine::save_on_cpu;

pub fn forward(model: &nn::Sequential, x: Tensor, _limit: usize) -> Result<Tensor> {
    save_on_cpu(|| model.forward(x))
}
