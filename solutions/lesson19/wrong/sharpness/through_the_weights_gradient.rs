//! Each product passes through the weight's gradient, so the caller's own is lost.

use vramlings_engine::autograd;
use vramlings_engine::prelude::*;

pub fn sharpest(loss: Tensor, weight: &Tensor, start: &Tensor, rounds: usize) -> Result<Tensor> {
    let with_graph = BackwardOptions::new().create_graph(true);
    let gradient = autograd::grad(&loss, &[weight], with_graph)?.remove(0);
    let mut direction = start.clone();
    for _ in 0..rounds {
        let options = BackwardOptions::new().gradient(direction).retain_graph(true);
        weight.clear_grad();
        gradient.backward_with(options)?;
        let product = weight.grad().expect("backward reaches the weight");
        let length = product.clone().pow(2.0)?.sum()?.sqrt()?;
        direction = product.div(length)?;
    }
    weight.clear_grad();
    Ok(direction)
}
