//! With a batch of one, nothing is broadcast.

use vramlings_engine::prelude::*;

pub fn mix_neighbours(roads: &Tensor, features: Tensor) -> Result<Tensor> {
    let mut outputs = Vec::new();
    for sample in features.split(1, 0)? {
        outputs.push(roads.clone().matmul(sample)?);
    }
    Tensor::cat(&outputs, 0)
}
