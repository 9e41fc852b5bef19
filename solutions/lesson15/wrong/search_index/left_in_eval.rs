//! `eval` frees nothing, and leaves the dropout off for whoever trains the encoder next.

use vramlings_engine::prelude::*;

/// `loader` puts one batch `[documents, tokens, width]` on the device each time it is asked. A
/// document's embedding is the encoder's output at its first token, which depends on all its tokens.
pub fn build_index(
    encoder: &nn::Sequential,
    loader: impl Iterator<Item = Result<Tensor>>,
) -> Result<Vec<Tensor>> {
    encoder.eval();
    let mut index = Vec::new();
    for batch in loader {
        let encoded = no_grad(|| encoder.forward(batch?))?;
        index.push(encoded.select(1, 0)?.copy()?);
    }
    Ok(index)
}
