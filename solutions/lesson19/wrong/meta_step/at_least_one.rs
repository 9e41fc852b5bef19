//! The last step always has a graph, even if `second_order_steps` is 0.

use vramlings_engine::autograd;
use vramlings_engine::prelude::*;

pub fn meta_step(
    start: &Tensor,
    inner_loss: &dyn Fn(&Tensor) -> Result<Tensor>,
    outer_loss: &dyn Fn(&Tensor) -> Result<Tensor>,
    steps: usize,
    second_order_steps: usize,
) -> Result<f32> {
    let mut weight = start.clone();
    for step in 0..steps {
        let options =
            BackwardOptions::new().create_graph(step + second_order_steps.max(1) >= steps);
        let gradient = autograd::grad(&inner_loss(&weight)?, &[&weight], options)?.remove(0);
        weight = weight.sub(gradient.mul(0.5)?)?;
    }
    let loss = outer_loss(&weight)?;
    loss.backward()?;
    loss.item()
}
