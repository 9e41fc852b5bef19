//! `reshape` moves no value, so this mixes up the samples and the junctions.

use vramlings_engine::prelude::*;

pub fn mix_neighbours(roads: &Tensor, features: Tensor) -> Result<Tensor> {
    let shape = features.shape();
    let (batch, kinds, junctions, width) = (shape[0], shape[1], shape[2], shape[3]);
    let columns = features.reshape(&[kinds, junctions, batch * width])?;
    roads.clone().matmul(columns)?.reshape(&[batch, kinds, junctions, width])
}
