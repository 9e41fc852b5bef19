//! The two copies meet on the host, and only the finished index comes back.

use vramlings_engine::prelude::*;

pub fn embed_corpus(encoder: &nn::Sequential, batches: &[Tensor], _width: usize) -> Result<Tensor> {
    let mut parts = Vec::new();
    for batch in batches {
        parts.push(no_grad(|| encoder.forward(batch.clone()))?.cpu()?);
    }
    Tensor::cat(&parts, 0)?.to(batches[0].device())
}
