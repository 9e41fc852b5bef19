//! Every op sees one slice, and the totals stay on the device until the end.

use vramlings_engine::prelude::*;

pub fn overlap(marked: &Tensor, truth: &Tensor) -> Result<[i64; 2]> {
    let mut both = Tensor::full(&[], 0.0, DType::I64, marked.device())?;
    let mut either = both.zeros_like()?;
    for at in 0..marked.shape()[0] {
        let (marked, truth) = (marked.clone().select_at(0, at)?, truth.clone().select_at(0, at)?);
        both.add_(marked.clone().logical_and(&truth)?.sum()?)?;
        either.add_(marked.logical_or(truth)?.sum()?)?;
    }
    Ok([both.to_indices()?[0], either.to_indices()?[0]])
}
