//! `autograd::grad` returns each derivative, and stores it nowhere.

use vramlings_engine::autograd;
use vramlings_engine::prelude::*;

pub fn learn(model: &nn::Sequential, times: &Tensor) -> Result<f32> {
    let t = times.clone().detach().requires_grad_()?;
    let position = model.forward(t.clone())?;
    let velocity = derivative(position.clone(), &t)?;
    let acceleration = derivative(velocity, &t)?;
    let loss = acceleration.add(position)?.pow(2.0)?.mean()?;
    loss.backward()?;
    loss.item()
}

/// Each row of `y` depends on its own row of `t` alone, so the sum's gradient has every derivative.
fn derivative(y: Tensor, t: &Tensor) -> Result<Tensor> {
    Ok(autograd::grad(&y.sum()?, &[t], BackwardOptions::new().create_graph(true))?.remove(0))
}
