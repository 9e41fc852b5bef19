//! The early steps run apart from `start`, which is handed the gradient at the end.

use vramlings_engine::autograd;
use vramlings_engine::prelude::*;

pub fn meta_step(
    start: &Tensor,
    inner_loss: &dyn Fn(&Tensor) -> Result<Tensor>,
    outer_loss: &dyn Fn(&Tensor) -> Result<Tensor>,
    steps: usize,
    second_order_steps: usize,
) -> Result<f32> {
    let step = |weight: &Tensor, create_graph: bool| {
        let options = BackwardOptions::new().create_graph(create_graph);
        let gradient = autograd::grad(&inner_loss(weight)?, &[weight], options)?.remove(0);
        weight.clone().sub(gradient.mul(0.5)?)
    };
    let mut leaf = start.clone().detach().requires_grad_()?;
    for _ in second_order_steps..steps {
        leaf = step(&leaf, false)?.detach().requires_grad_()?;
    }
    let weight = (0..second_order_steps).try_fold(leaf.clone(), |weight, _| step(&weight, true))?;
    let loss = outer_loss(&weight)?;
    let gradient = autograd::grad(&loss, &[&leaf], BackwardOptions::new())?.remove(0);
    start.backward_with(BackwardOptions::new().gradient(gradient))?;
    loss.item()
}
