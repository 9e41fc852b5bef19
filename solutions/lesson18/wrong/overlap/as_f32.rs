//! It fits, and is right for a small scan. But an `f32` cannot hold every whole number above 2^24.

use vramlings_engine::prelude::*;

pub fn overlap(marked: &Tensor, truth: &Tensor) -> Result<[i64; 2]> {
    let both = count(marked.clone().logical_and(truth)?)?;
    let either = count(marked.clone().logical_or(truth)?)?;
    Ok([both, either])
}

fn count(mask: Tensor) -> Result<i64> {
    let mut total = 0.0;
    for part in mask.chunk(8, 0)? {
        total += part.sum_as(DType::F32)?.item()?;
    }
    Ok(total as i64)
}
