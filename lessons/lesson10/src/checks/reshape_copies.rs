use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::reshape_copies as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size_or_hidden("batch", 2..=6, 7..=16, 1);
    let tokens = lab.size_in_steps("tokens", 16..=80, 32);
    let heads = lab.size_in_steps("heads", 4..=8, 4);
    let size = lab.size_in_steps("size", 32..=64, 32);
    let width = heads * size;
    let x = Tensor::zeros(&[batch, tokens, width], &device)?;
    let mask = Tensor::zeros(&[tokens, tokens], &device)?;
    lab.step("x and mask");

    let (_results, usage) = lab.measure("six lines", || {
        let by_head = x.clone().reshape(&[batch, tokens, heads, size])?.transpose(1, 2)?;
        Ok([
            x.clone().reshape(&[batch * tokens, width])?,
            by_head.reshape(&[batch * heads, tokens, size])?,
            x.clone().narrow(1, 1, tokens - 1)?.reshape(&[batch * (tokens - 1), width])?,
            x.clone().narrow(2, 0, size)?.reshape(&[batch * tokens, size])?,
            mask.clone().expand(&[batch, tokens, tokens])?.reshape(&[batch * tokens, tokens])?,
        ])
    })?;
    let predicted = predicted!(exercise::reshape_copies(batch, tokens, heads, size));
    lab.expect_prediction("the bytes copied", predicted, usage.kept)
}
