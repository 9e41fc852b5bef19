//! Build: photos and their captions go through a tower each, both with dropout. The loss compares
//! every photo with every caption, of all the batches. It has a learned temperature of its own, and
//! draws no random numbers.
//!
//! Target: the loss, the gradients (the temperature's too) and the state of the random number
//! generator that the starter leaves, with the towers run on the device. Only the gradients stay
//! allocated. On top of the towers and their gradients, the peak is at most 12 hidden activations
//! of the largest batch. Gradients that the weights already have are added to.

use vramlings_engine::prelude::*;

/// Each batch is photos and as many captions, on the host. The batches differ in size.
pub fn train_towers(
    photo_tower: &nn::Sequential,
    text_tower: &nn::Sequential,
    batches: &[(Tensor, Tensor)],
    loss_fn: impl Fn(Tensor, Tensor) -> Result<Tensor>,
    device: &Device,
) -> Result<f32> {
    // TODO: this keeps two graphs for every batch.
    let (mut seen, mut read) = (Vec::new(), Vec::new());
    for (photos, captions) in batches {
        seen.push(photo_tower.forward(photos.clone().to(device)?)?);
        read.push(text_tower.forward(captions.clone().to(device)?)?);
    }
    let loss = loss_fn(Tensor::cat(&seen, 0)?, Tensor::cat(&read, 0)?)?;
    loss.backward()?;
    loss.item()
}
