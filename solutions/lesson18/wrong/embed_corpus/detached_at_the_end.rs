//! `copy_` is recorded, so the index holds every batch's graph until the end.

use vramlings_engine::prelude::*;

pub fn embed_corpus(encoder: &nn::Sequential, batches: &[Tensor], width: usize) -> Result<Tensor> {
    let documents = batches.iter().map(|batch| batch.shape()[0]).sum();
    let index = Tensor::empty(&[documents, width], DType::F32, batches[0].device())?;
    let mut start = 0;
    for batch in batches {
        let rows = batch.shape()[0];
        let embeddings = encoder.forward(batch.clone())?;
        index.clone().narrow(0, start, rows)?.copy_(embeddings)?;
        start += rows;
    }
    Ok(index.detach())
}
