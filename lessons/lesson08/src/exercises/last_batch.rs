//! Build: a gradient cache that does not run its last batch twice. With few batches, that is a good
//! part of the extra work. The model has batch norm and dropout, and `loss_fn` has dropout too.
//!
//! Target: the gradients, running statistics and state of the random number generator that the
//! starter leaves, with no more arithmetic than it does plus one forward for each batch but the
//! last. Only the gradients stay allocated. On top of the model, the peak is at most six hidden
//! activations. Gradients that the weights already have are added to.
//!
//! `model.state_dict()` and `model.load_state_dict(..)` reach the running statistics.

use vramlings_engine::prelude::*;

/// The batches are on the host. There are at least two, all of one size.
pub fn train_on_all(
    model: &nn::Sequential,
    batches: &[Tensor],
    loss_fn: impl Fn(Tensor) -> Result<Tensor>,
    device: &Device,
) -> Result<()> {
    // TODO: this keeps a graph for every batch.
    let embed = |batch: &Tensor| model.forward(batch.clone().to(device)?);
    let embeddings = batches.iter().map(embed).collect::<Result<Vec<_>>>()?;
    loss_fn(Tensor::cat(&embeddings, 0)?)?.backward()
}
