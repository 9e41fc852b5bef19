//! It fits, but the count starts again after 255.

use vramlings_engine::prelude::*;

pub fn overlap(marked: &Tensor, truth: &Tensor) -> Result<[i64; 2]> {
    let both = count(marked.clone().logical_and(truth)?)?;
    let either = count(marked.clone().logical_or(truth)?)?;
    Ok([both, either])
}

fn count(mask: Tensor) -> Result<i64> {
    Ok(mask.sum_as(DType::U8)?.to_indices()?[0])
}
