//! The weights keep the gradients of the first two backward passes, and their graphs.

use vramlings_engine::prelude::*;

pub fn learn(model: &nn::Sequential, times: &Tensor) -> Result<f32> {
    let t = times.clone().detach().requires_grad_()?;
    let position = model.forward(t.clone())?;
    let with_graph = BackwardOptions::new().create_graph(true);
    position.clone().sum()?.backward_with(with_graph.clone())?;
    let velocity = t.grad().expect("backward reaches t");
    t.clear_grad();
    velocity.sum()?.backward_with(with_graph)?;
    let acceleration = t.grad().expect("backward reaches t");
    t.clear_grad();
    let loss = acceleration.add(position)?.pow(2.0)?.mean()?;
    loss.backward()?;
    loss.item()
}
