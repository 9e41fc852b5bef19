//! Queries do not see each other, so all the questions can be one sequence.

use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;

pub fn read_document(q: &Tensor, k: &Tensor, v: &Tensor) -> Result<Tensor> {
    let (questions, heads, tokens, size) = (q.shape()[0], q.shape()[1], q.shape()[2], q.shape()[3]);
    let all = q.clone().transpose(0, 1)?.reshape(&[1, heads, questions * tokens, size])?;
    let output = all.scaled_dot_product_attention(k, v, AttentionOptions::new())?;
    output.reshape(&[heads, questions, tokens, size])?.transpose(0, 1)?.contiguous()
}
