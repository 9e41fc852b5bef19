//! Rounding twice does not always end where rounding once does.

use vramlings_engine::prelude::*;

pub fn load(
    shapes: &[[usize; 2]],
    read: impl Fn(usize) -> Result<Tensor>,
    device: &Device,
) -> Result<Vec<Tensor>> {
    let mut weights = Vec::new();
    for shape in shapes {
        weights.push(Tensor::empty(shape, DType::Bf16, device)?);
    }
    for (index, weight) in weights.iter_mut().enumerate() {
        weight.copy_(read(index)?.to_dtype(DType::F16)?)?;
    }
    Ok(weights)
}
