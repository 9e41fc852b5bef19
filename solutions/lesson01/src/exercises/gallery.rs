//! The gallery keeps values, so it lets the graph go.

use vramlings_engine::prelude::*;

#[derive(Default)]
pub struct Gallery {
    embeddings: Vec<Tensor>,
}

impl Gallery {
    pub fn add(&mut self, encoder: &nn::Sequential, photos: Tensor) -> Result<()> {
        self.embeddings.push(encoder.forward(photos)?.detach());
        Ok(())
    }

    pub fn similarities(&self, query: &Tensor) -> Result<Tensor> {
        Tensor::cat(&self.embeddings, 0)?.matmul(query)
    }
}
