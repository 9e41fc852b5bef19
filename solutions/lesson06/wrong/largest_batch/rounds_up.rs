//! Halves an odd number upwards, which `rows / 2` does not.

use vramlings_engine::prelude::*;

pub fn largest_batch(
    model: &nn::Sequential,
    load: &dyn Fn(usize) -> Result<(Tensor, Tensor)>,
    rows: usize,
) -> Result<usize> {
    let outcome = attempt(model, load(rows)?);
    model.zero_grad();
    match outcome {
        Ok(()) => Ok(rows),
        Err(error) if error.kind() == ErrorKind::OutOfMemory && rows > 1 => {
            largest_batch(model, load, rows.div_ceil(2))
        }
        Err(error) => Err(error),
    }
}

fn attempt(model: &nn::Sequential, (x, labels): (Tensor, Tensor)) -> Result<()> {
    model.forward(x)?.cross_entropy(labels)?.backward()
}
