//! The scale can go into either thin matrix.

use vramlings_engine::prelude::*;

pub fn adapted(
    x: &Tensor,
    weight: &Tensor,
    down: &Tensor,
    up: &Tensor,
    scale: f32,
) -> Result<Tensor> {
    let thin = x.clone().matmul(down.clone().mul(scale)?.t()?)?;
    let mut out = x.clone().linear(weight, None)?;
    out.add_(thin.linear(up, None)?)?;
    Ok(out)
}
