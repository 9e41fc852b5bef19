//! Also does what is usual for a model that will only be run.

use vramlings_engine::prelude::*;

pub fn tune(model: &nn::Sequential, prompt: &Tensor, x: &Tensor, target: &Tensor) -> Result<()> {
    model.eval();
    model.zero_grad();
    for weight in model.parameters() {
        weight.set_requires_grad(false)?;
    }
    let mut optimizer = optim::Sgd::new(vec![prompt.clone()], 0.5)?;
    for _ in 0..3 {
        let output = model.forward(x.clone().add(prompt)?)?;
        output.mse_loss(target)?.backward()?;
        optimizer.step()?;
        optimizer.zero_grad();
    }
    Ok(())
}
