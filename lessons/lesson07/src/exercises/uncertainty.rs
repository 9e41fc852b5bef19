//! Fix: a depth model runs many times with dropout on, and the variance of its answers shows where
//! it is unsure. No gradients are needed, and there is no graph. Yet more passes need more memory.
//!
//! Target: the same variances (dividing by `passes`), on the device, from exactly `passes` runs of
//! the model there: a replay is too slow. Only the result stays allocated. On top of the model and
//! the photos, the peak is at most 10 tensors of the result's size. The random number generator is
//! left as it is now. Do not change `photos` in place. Leave grad mode as you found it.

use vramlings_engine::prelude::*;

/// For each pixel, the variance of the model's output over the passes.
pub fn uncertainty(model: &nn::Sequential, photos: Tensor, passes: usize) -> Result<Tensor> {
    // TODO: do without all the passes on the device at once.
    no_grad(|| {
        let mut depths = Vec::new();
        for _ in 0..passes {
            depths.push(model.forward(photos.clone())?);
        }
        let depths = Tensor::stack(&depths, 0)?;
        let mean = depths.clone().mean_dim(0, false)?;
        depths.sub(mean)?.pow(2.0)?.mean_dim(0, false)
    })
}
