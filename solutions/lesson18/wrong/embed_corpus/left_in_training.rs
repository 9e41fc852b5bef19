//! An encoder that came in eval mode leaves in training mode.

use vramlings_engine::prelude::*;

pub fn embed_corpus(encoder: &nn::Sequential, batches: &[Tensor], width: usize) -> Result<Tensor> {
    let documents = batches.iter().map(|batch| batch.shape()[0]).sum();
    let index = Tensor::empty(&[documents, width], DType::F32, batches[0].device())?;
    let mut start = 0;
    encoder.eval();
    for batch in batches {
        let rows = batch.shape()[0];
        let embeddings = no_grad(|| encoder.forward(batch.clone()))?;
        index.clone().narrow(0, start, rows)?.copy_(embeddings)?;
        start += rows;
    }
    encoder.train();
    Ok(index)
}
