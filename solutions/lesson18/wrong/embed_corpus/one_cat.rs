//! One `cat` has all of the parts and all of the index at once.

use vramlings_engine::prelude::*;

pub fn embed_corpus(encoder: &nn::Sequential, batches: &[Tensor], _width: usize) -> Result<Tensor> {
    let mut parts = Vec::new();
    for batch in batches {
        parts.push(no_grad(|| encoder.forward(batch.clone()))?);
    }
    Tensor::cat(&parts, 0)
}
