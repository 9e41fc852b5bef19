//! The encoder itself then has two tensors as large as the index.

use vramlings_engine::prelude::*;

pub fn embed_corpus(encoder: &nn::Sequential, batches: &[Tensor], _width: usize) -> Result<Tensor> {
    no_grad(|| encoder.forward(Tensor::cat(batches, 0)?))
}
