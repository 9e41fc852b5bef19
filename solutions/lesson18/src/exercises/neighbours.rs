//! The samples stand side by side as columns, so both operands have one matrix for each kind.

use vramlings_engine::prelude::*;

pub fn mix_neighbours(roads: &Tensor, features: Tensor) -> Result<Tensor> {
    let shape = features.shape();
    let (batch, kinds, junctions, width) = (shape[0], shape[1], shape[2], shape[3]);
    let columns = features.permute(&[1, 2, 0, 3])?.reshape(&[kinds, junctions, batch * width])?;
    let mixed = roads.clone().matmul(columns)?;
    mixed.reshape(&[kinds, junctions, batch, width])?.permute(&[2, 0, 1, 3])
}
