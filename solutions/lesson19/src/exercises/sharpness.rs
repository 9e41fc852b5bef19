//! The gradient's graph must survive each round, but no round needs a graph of its own.

use vramlings_engine::autograd;
use vramlings_engine::prelude::*;

pub fn sharpest(loss: Tensor, weight: &Tensor, start: &Tensor, rounds: usize) -> Result<Tensor> {
    let with_graph = BackwardOptions::new().create_graph(true);
    let gradient = autograd::grad(&loss, &[weight], with_graph)?.remove(0);
    let mut direction = start.clone();
    for _ in 0..rounds {
        let options = BackwardOptions::new().gradient(direction).retain_graph(true);
        let product = autograd::grad(&gradient, &[weight], options)?.remove(0);
        let length = product.clone().pow(2.0)?.sum()?.sqrt()?;
        direction = product.div(length)?;
    }
    Ok(direction)
}
