//! Notes where each batch ends, and so has no start for the first.

use vramlings_engine::prelude::*;

/// The batches are on the host, and all have one size.
pub fn train_on_mined(
    model: &nn::Sequential,
    batches: &[Tensor],
    loss_fn: impl Fn(Tensor) -> Result<Tensor>,
    device: &Device,
) -> Result<()> {
    let embed = |batch: &Tensor| model.forward(batch.clone().to(device)?);
    let (mut ends, mut embeddings) = (Vec::new(), Vec::new());
    for batch in batches {
        embeddings.push(no_grad(|| embed(batch))?);
        ends.push(device.rng_state());
    }
    let all = Tensor::cat(&embeddings, 0)?.requires_grad_()?;
    loss_fn(all.clone())?.backward()?;
    let gradient = all.grad().expect("backward has reached the embeddings");

    let end = device.rng_state();
    for (index, rows) in gradient.chunk(batches.len(), 0)?.into_iter().enumerate() {
        if rows.to_vec()?.iter().any(|&value| value != 0.0) {
            device.set_rng_state(ends[index.saturating_sub(1)]);
            embed(&batches[index])?.backward_with(BackwardOptions::new().gradient(rows))?;
        }
    }
    device.set_rng_state(end);
    Ok(())
}
