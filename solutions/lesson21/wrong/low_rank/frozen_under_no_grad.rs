//! The input's gradient has to pass through the frozen weight too.

use vramlings_engine::prelude::*;

pub fn adapted(
    x: &Tensor,
    weight: &Tensor,
    down: &Tensor,
    up: &Tensor,
    scale: f32,
) -> Result<Tensor> {
    let change = x.clone().linear(down, None)?.linear(up, None)?.mul(scale)?;
    no_grad(|| x.clone().linear(weight, None))?.add(change)
}
