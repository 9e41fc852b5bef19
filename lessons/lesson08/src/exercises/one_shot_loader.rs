//! Fix: this gradient cache for video clips is correct, and still grows by a lot with each batch.
//!
//! `loader` puts a batch on the device each time it is asked. It crops at random, so no batch can
//! be loaded twice. All batches have one size, and the model has no dropout or batch norm.
//!
//! Target: the same gradients, with the model run on the device, and nothing else left allocated.
//! On top of the model, the peak is at most four batches of clips. Gradients that the weights
//! already have are added to.

use vramlings_engine::prelude::*;

pub fn train_on_clips(
    model: &nn::Sequential,
    loader: impl Iterator<Item = Result<Tensor>>,
    loss_fn: impl Fn(Tensor) -> Result<Tensor>,
) -> Result<()> {
    // TODO: find what grows with the number of batches, and keep it off the device.
    let clips = loader.collect::<Result<Vec<Tensor>>>()?;
    let mut embeddings = Vec::new();
    for batch in &clips {
        embeddings.push(no_grad(|| model.forward(batch.clone()))?);
    }
    let all = Tensor::cat(&embeddings, 0)?.requires_grad_()?;
    loss_fn(all.clone())?.backward()?;

    let gradient = all.grad().expect("backward has reached the embeddings");
    for (rows, batch) in gradient.chunk(clips.len(), 0)?.into_iter().zip(clips) {
        let again = model.forward(batch)?;
        again.backward_with(BackwardOptions::new().gradient(rows))?;
    }
    Ok(())
}
