//! Leaves out a batch that fails to load, so every later row belongs to another article.

use vramlings_engine::prelude::*;

pub fn tag_archive(
    model: &nn::Sequential,
    archive: impl Iterator<Item = Result<Tensor>>,
) -> Result<Tensor> {
    let mut pieces = Vec::new();
    for articles in archive.flatten() {
        let probabilities = model.forward(articles)?.sigmoid()?;
        pieces.push(probabilities.detach().cpu()?);
    }
    Tensor::cat(&pieces, 0)
}
