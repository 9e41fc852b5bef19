//! The product of the thin matrices is as large as the weight.

use vramlings_engine::prelude::*;

pub fn adapted(
    x: &Tensor,
    weight: &Tensor,
    down: &Tensor,
    up: &Tensor,
    scale: f32,
) -> Result<Tensor> {
    let change = x.clone().linear(&up.clone().matmul(down)?, None)?.mul(scale)?;
    x.clone().linear(weight, None)?.add(change)
}
