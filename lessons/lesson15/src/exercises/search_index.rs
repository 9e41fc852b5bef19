//! Fix: building a search index takes many times the room that the index should. There are several
//! faults, and the check names none.
//!
//! Target: the same embeddings, one tensor for each batch, on the device, holding exactly their own
//! bytes. On top of the encoder, the peak is at most the index and five tensors of a batch's size.
//! The encoder stays trainable, and in the mode that it came in.

use vramlings_engine::prelude::*;

/// `loader` puts one batch `[documents, tokens, width]` on the device each time it is asked. A
/// document's embedding is the encoder's output at its first token, which depends on all its tokens.
pub fn build_index(
    encoder: &nn::Sequential,
    loader: impl Iterator<Item = Result<Tensor>>,
) -> Result<Vec<Tensor>> {
    // TODO: find the faults, and mend them all.
    let batches: Vec<Result<Tensor>> = loader.collect();
    let mut index = Vec::with_capacity(batches.len());
    for batch in batches {
        let encoded = encoder.forward(batch?)?.detach();
        index.push(encoded.select(1, 0)?);
    }
    Ok(index)
}
