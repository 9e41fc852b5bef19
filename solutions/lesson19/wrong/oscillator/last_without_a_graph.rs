//! The loss is the same, but no gradient flows through the acceleration.

use vramlings_engine::autograd;
use vramlings_engine::prelude::*;

pub fn learn(model: &nn::Sequential, times: &Tensor) -> Result<f32> {
    let t = times.clone().detach().requires_grad_()?;
    let position = model.forward(t.clone())?;
    let with_graph = BackwardOptions::new().create_graph(true);
    let velocity = autograd::grad(&position.clone().sum()?, &[&t], with_graph)?.remove(0);
    let retained = BackwardOptions::new().retain_graph(true);
    let acceleration = autograd::grad(&velocity.sum()?, &[&t], retained)?.remove(0);
    let loss = acceleration.add(position)?.pow(2.0)?.mean()?;
    loss.backward()?;
    loss.item()
}
