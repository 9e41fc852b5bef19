//! Fix: a photo search runs out of memory long before its embeddings could fill the card.
//!
//! Target: each `add` leaves exactly that batch's embeddings on the device, ready for searching.
//! The encoder is still being trained elsewhere, so it must stay trainable. Do not change `photos`
//! in place. If you switch grad mode, put it back as it was.

use vramlings_engine::prelude::*;

#[derive(Default)]
pub struct Gallery {
    embeddings: Vec<Tensor>,
}

impl Gallery {
    /// Embeds `photos`, of shape `[batch, pixels]`, and remembers the `[batch, width]` result.
    pub fn add(&mut self, encoder: &nn::Sequential, photos: Tensor) -> Result<()> {
        // TODO: keep the embeddings, and nothing else.
        self.embeddings.push(encoder.forward(photos)?);
        Ok(())
    }

    /// The dot product of `query`, of shape `[width]`, with every photo's embedding.
    pub fn similarities(&self, query: &Tensor) -> Result<Tensor> {
        Tensor::cat(&self.embeddings, 0)?.matmul(query)
    }
}
