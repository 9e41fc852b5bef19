//! `sum` copies only an eighth of a mask at a time, which takes about as much as a whole one.

use vramlings_engine::prelude::*;

pub fn overlap(marked: &Tensor, truth: &Tensor) -> Result<[i64; 2]> {
    let both = count(marked.clone().logical_and(truth)?)?;
    let either = count(marked.clone().logical_or(truth)?)?;
    Ok([both, either])
}

fn count(mask: Tensor) -> Result<i64> {
    let mut total = 0;
    for part in mask.chunk(8, 0)? {
        total += part.sum()?.to_indices()?[0];
    }
    Ok(total)
}
