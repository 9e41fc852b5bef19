//! Build: train with a batch whose activations do not fit on the card.
//!
//! `x` is `[rows, features]`, and `labels` is `[rows]`. The card has room for the activations of
//! `part_rows` rows at a time, which need not divide `rows`. `(0..rows).step_by(n)` is Python's
//! `range(0, rows, n)`, and `a.min(b)` is its `min(a, b)`.
//!
//! Target: add the gradient of the whole batch's mean cross-entropy to the gradients that the
//! weights already have, and return that mean. The model runs on the device, and nothing new stays
//! there. On top of what is there at the start, the peak is at most four hidden activations of
//! `part_rows` rows and one more set of gradients. The logits can be large.

use vramlings_engine::prelude::*;

pub fn accumulate_gradients(
    model: &nn::Sequential,
    x: &Tensor,
    labels: &Tensor,
    part_rows: usize,
) -> Result<f32> {
    // TODO: this gives the right gradients, but needs room for all the rows at once.
    let _ = part_rows;
    let loss = model.forward(x.clone())?.cross_entropy(labels)?;
    loss.backward()?;
    loss.item()
}
