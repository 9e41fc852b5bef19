//! Turns recording on for a caller who had it off.

use vramlings_engine::prelude::*;

#[derive(Default)]
pub struct Gallery {
    embeddings: Vec<Tensor>,
}

impl Gallery {
    pub fn add(&mut self, encoder: &nn::Sequential, photos: Tensor) -> Result<()> {
        set_grad_enabled(false);
        self.embeddings.push(encoder.forward(photos)?);
        set_grad_enabled(true);
        Ok(())
    }

    pub fn similarities(&self, query: &Tensor) -> Result<Tensor> {
        Tensor::cat(&self.embeddings, 0)?.matmul(query)
    }
}
