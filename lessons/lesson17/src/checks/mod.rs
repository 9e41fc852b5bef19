//! One check for each exercise. They run against every answer, right or wrong.

vramlings_harness::exercises![attention_bytes, video, local_window, questions, next_chunk];

use vramlings_engine::prelude::*;

/// Attention from ordinary ops, against which an answer's values are checked. `visible` is a `bool`
/// mask that is true where a query may see a key.
fn written_out([q, k, v]: [&Tensor; 3], visible: Option<&Tensor>, scale: f32) -> Result<Tensor> {
    let mut scores = q.clone().matmul(k.clone().transpose(-2, -1)?)?.mul(scale)?;
    if let Some(visible) = visible {
        scores = scores.masked_fill(&visible.clone().logical_not()?, f64::NEG_INFINITY)?;
    }
    scores.softmax(-1)?.matmul(v)
}

fn default_scale(head_size: usize) -> f32 {
    1.0 / (head_size as f32).sqrt()
}

/// With queries this many times larger, a softmax with a bare `exp` overflows.
const LARGE: usize = 50;
