//! `detach` on the weight cuts the only way back to `start`, which gets no gradient.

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
        let options = BackwardOptions::new().create_graph(true);
        let gradient = autograd::grad(&inner_loss(&weight)?, &[&weight], options)?.remove(0);
        weight = weight.sub(gradient.mul(0.5)?)?;
        if step < steps - second_order_steps {
            weight = weight.detach().requires_grad_()?;
        }
    }
    let loss = outer_loss(&weight)?;
    loss.backward()?;
    loss.item()
}
