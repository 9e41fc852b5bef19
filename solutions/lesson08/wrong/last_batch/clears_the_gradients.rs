//! Throws away the gradients that it should add to.

use vramlings_engine::prelude::*;

/// The batches are on the host. There are at least two, all of one size.
pub fn train_on_all(
    model: &nn::Sequential,
    batches: &[Tensor],
    loss_fn: impl Fn(Tensor) -> Result<Tensor>,
    device: &Device,
) -> Result<()> {
    let embed = |batch: &Tensor| model.forward(batch.clone().to(device)?);
    let (last, others) = batches.split_last().expect("there are several batches");
    model.zero_grad();
    let start = device.rng_state();
    let mut embeddings = Vec::new();
    for batch in others {
        embeddings.push(no_grad(|| embed(batch))?.requires_grad_()?);
    }
    embeddings.push(embed(last)?);
    loss_fn(Tensor::cat(&embeddings, 0)?)?.backward()?;

    let (end, state) = (device.rng_state(), model.state_dict().to(&Device::cpu())?);
    device.set_rng_state(start);
    for (batch, leaf) in others.iter().zip(embeddings) {
        let gradient = leaf.grad().expect("backward has reached the leaf");
        embed(batch)?.backward_with(BackwardOptions::new().gradient(gradient))?;
    }
    device.set_rng_state(end);
    model.load_state_dict(&state)
}
