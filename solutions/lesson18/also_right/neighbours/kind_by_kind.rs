//! A single matrix is broadcast by a stride of 0, with no copy.

use vramlings_engine::prelude::*;

pub fn mix_neighbours(roads: &Tensor, features: Tensor) -> Result<Tensor> {
    let mut outputs = Vec::new();
    for kind in 0..roads.shape()[0] {
        let matrix = roads.clone().select_at(0, kind)?;
        outputs.push(matrix.matmul(features.clone().select_at(1, kind)?)?);
    }
    Tensor::stack(&outputs, 1)
}
