//! The host does the counting.

use vramlings_engine::prelude::*;

pub fn overlap(marked: &Tensor, truth: &Tensor) -> Result<[i64; 2]> {
    let both = count(marked.clone().logical_and(truth)?)?;
    let either = count(marked.clone().logical_or(truth)?)?;
    Ok([both, either])
}

fn count(mask: Tensor) -> Result<i64> {
    Ok(mask.cpu()?.sum()?.to_indices()?[0])
}
