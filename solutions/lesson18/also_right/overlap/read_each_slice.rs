//! The count of each slice goes to the host, which adds them up.

use vramlings_engine::prelude::*;

pub fn overlap(marked: &Tensor, truth: &Tensor) -> Result<[i64; 2]> {
    let both = count(marked.clone().logical_and(truth)?)?;
    let either = count(marked.clone().logical_or(truth)?)?;
    Ok([both, either])
}

fn count(mask: Tensor) -> Result<i64> {
    let mut total = 0;
    for part in mask.split(1, 0)? {
        total += part.sum()?.to_indices()?[0];
    }
    Ok(total)
}
