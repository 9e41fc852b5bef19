//! Fix: a miner picks a few hard pairs, so most batches get a gradient of zero, and this gradient
//! cache saves time by skipping them. It fits the card, and the loss looks right. But since the
//! shortcut went in, the model, which has dropout, learns badly.
//!
//! Target: the gradients of the same batches with their graphs kept, and the random number
//! generator left as that would leave it. `loss_fn` draws random numbers too. A batch whose
//! gradient is zero still gets just one forward, and no backward. Only the gradients stay
//! allocated. On top of the model, the peak is at most six hidden activations. Gradients that the
//! weights already have are added to.

use vramlings_engine::prelude::*;

/// The batches are on the host, and all have one size.
pub fn train_on_mined(
    model: &nn::Sequential,
    batches: &[Tensor],
    loss_fn: impl Fn(Tensor) -> Result<Tensor>,
    device: &Device,
) -> Result<()> {
    // TODO: make each second run repeat its first.
    let embed = |batch: &Tensor| model.forward(batch.clone().to(device)?);
    let start = device.rng_state();
    let mut embeddings = Vec::new();
    for batch in batches {
        embeddings.push(no_grad(|| embed(batch))?);
    }
    let all = Tensor::cat(&embeddings, 0)?.requires_grad_()?;
    loss_fn(all.clone())?.backward()?;
    let gradient = all.grad().expect("backward has reached the embeddings");

    device.set_rng_state(start);
    for (index, rows) in gradient.chunk(batches.len(), 0)?.into_iter().enumerate() {
        if rows.to_vec()?.iter().any(|&value| value != 0.0) {
            embed(&batches[index])?.backward_with(BackwardOptions::new().gradient(rows))?;
        }
    }
    Ok(())
}
