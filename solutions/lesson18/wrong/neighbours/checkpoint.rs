//! The copy is no longer saved, but it is still made.

use vramlings_engine::checkpoint;
use vramlings_engine::prelude::*;

pub fn mix_neighbours(roads: &Tensor, features: Tensor) -> Result<Tensor> {
    let roads = roads.clone();
    checkpoint(move |inputs| roads.clone().matmul(&inputs[0]), &[&features])
}
