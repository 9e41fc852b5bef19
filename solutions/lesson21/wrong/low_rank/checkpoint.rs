//! The merged weight is no longer saved, but it is still made.

use vramlings_engine::checkpoint;
use vramlings_engine::prelude::*;

pub fn adapted(
    x: &Tensor,
    weight: &Tensor,
    down: &Tensor,
    up: &Tensor,
    scale: f32,
) -> Result<Tensor> {
    let segment = move |inputs: &[Tensor]| {
        let merged = inputs[3].clone().matmul(&inputs[2])?.mul(scale)?.add(&inputs[1])?;
        inputs[0].clone().linear(&merged, None)
    };
    checkpoint(segment, &[x, weight, down, up])
}
