//! A batch may have been mined though its first row was not.

use vramlings_engine::prelude::*;

/// The batches are on the host, and all have one size.
pub fn train_on_mined(
    model: &nn::Sequential,
    batches: &[Tensor],
    loss_fn: impl Fn(Tensor) -> Result<Tensor>,
    device: &Device,
) -> Result<()> {
    let embed = |batch: &Tensor| model.forward(batch.clone().to(device)?);
    let (mut starts, mut embeddings) = (Vec::new(), Vec::new());
    for batch in batches {
        starts.push(device.rng_state());
        embeddings.push(no_grad(|| embed(batch))?);
    }
    let all = Tensor::cat(&embeddings, 0)?.requires_grad_()?;
    loss_fn(all.clone())?.backward()?;
    let gradient = all.grad().expect("backward has reached the embeddings");

    let end = device.rng_state();
    for (index, rows) in gradient.chunk(batches.len(), 0)?.into_iter().enumerate() {
        if rows.clone().select(0, 0)?.to_vec()?.iter().any(|&value| value != 0.0) {
            device.set_rng_state(starts[index]);
            embed(&batches[index])?.backward_with(BackwardOptions::new().gradient(rows))?;
        }
    }
    device.set_rng_state(end);
    Ok(())
}
