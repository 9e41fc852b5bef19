//! The gradients that the weights came with are lost.

use vramlings_engine::prelude::*;

pub fn learn(model: &nn::Sequential, ids: &Tensor, targets: &Tensor) -> Result<f32> {
    let all = counted(targets)?;
    model.zero_grad();
    let mut total = 0.0;
    for sequence in 0..ids.shape()[0] {
        let targets = targets.clone().select_at(0, sequence)?;
        let count = counted(&targets)?;
        if count == 0.0 {
            continue;
        }
        let logits = model.forward(ids.clone().narrow(0, sequence, 1)?)?.flatten(0, 1)?;
        let loss = logits.cross_entropy(targets)?.mul(count / all)?;
        loss.backward()?;
        total += loss.item()?;
    }
    Ok(total)
}

fn counted(targets: &Tensor) -> Result<f32> {
    targets.clone().ne(-100)?.sum()?.item()
}
