//! The input goes through the two thin matrices one after the other, so their product is never made.

use vramlings_engine::prelude::*;

pub fn adapted(
    x: &Tensor,
    weight: &Tensor,
    down: &Tensor,
    up: &Tensor,
    scale: f32,
) -> Result<Tensor> {
    let change = x.clone().linear(down, None)?.linear(up, None)?.mul(scale)?;
    x.clone().linear(weight, None)?.add(change)
}
