//! A caller that had turned grad mode off finds it on again.

use vramlings_engine::prelude::*;

/// `loader` puts one batch `[documents, tokens, width]` on the device each time it is asked. A
/// document's embedding is the encoder's output at its first token, which depends on all its tokens.
pub fn build_index(
    encoder: &nn::Sequential,
    loader: impl Iterator<Item = Result<Tensor>>,
) -> Result<Vec<Tensor>> {
    let mut index = Vec::new();
    set_grad_enabled(false);
    for batch in loader {
        let encoded = encoder.forward(batch?)?;
        index.push(encoded.select(1, 0)?.copy()?);
    }
    set_grad_enabled(true);
    Ok(index)
}
