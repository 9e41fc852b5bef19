//! No step has a graph, so the second derivatives are missing.

use vramlings_engine::autograd;
use vramlings_engine::prelude::*;

pub fn meta_step(
    start: &Tensor,
    inner_loss: &dyn Fn(&Tensor) -> Result<Tensor>,
    outer_loss: &dyn Fn(&Tensor) -> Result<Tensor>,
    steps: usize,
    _second_order_steps: usize,
) -> Result<f32> {
    let mut weight = start.clone();
    for _ in 0..steps {
        let options = BackwardOptions::new().create_graph(false);
        let gradient = autograd::grad(&inner_loss(&weight)?, &[&weight], options)?.remove(0);
        weight = weight.sub(gradient.mul(0.5)?)?;
    }
    let loss = outer_loss(&weight)?;
    loss.backward()?;
    loss.item()
}
