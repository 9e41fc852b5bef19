//! Build: tag an archive of articles whose tag probabilities would not all fit on the card.
//!
//! `archive` loads one batch onto the device each time it is asked. Loading can fail, so in
//! `for batch in archive { … }` the tensor is `batch?`. A batch's probabilities are the sigmoid of
//! the model's output.
//!
//! Target: return all the probabilities in order, as one tensor on the host, with the model run on
//! the device and left trainable. Nothing stays allocated afterwards. On top of the model, the peak
//! is at most one batch's input, two of its hidden activations and three of its outputs. If a batch
//! fails to load, return its error. If you switch grad mode, put it back as it was.

use vramlings_engine::prelude::*;

pub fn tag_archive(
    model: &nn::Sequential,
    archive: impl Iterator<Item = Result<Tensor>>,
) -> Result<Tensor> {
    // TODO: this gives the right probabilities, but needs room for the whole archive.
    let articles = archive.collect::<Result<Vec<Tensor>>>()?;
    model.forward(Tensor::cat(&articles, 0)?)?.sigmoid()?.cpu()
}
