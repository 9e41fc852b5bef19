//! A checkpoint for each sequence, and a single backward.

use vramlings_engine::checkpoint;
use vramlings_engine::prelude::*;

pub fn learn(model: &nn::Sequential, ids: &Tensor, targets: &Tensor) -> Result<f32> {
    let mut total = Tensor::zeros(&[], ids.device())?;
    for (ids, targets) in ids.clone().split(1, 0)?.iter().zip(targets.clone().split(1, 0)?) {
        let (model, count) = (model.clone(), targets.clone().ne(-100)?.sum()?.item()?);
        let segment = move |inputs: &[Tensor]| {
            let logits = model.forward(inputs[0].clone())?.flatten(0, 1)?;
            logits.cross_entropy(inputs[1].clone().flatten(0, 1)?)?.mul(count)
        };
        if count > 0.0 {
            total = total.add(checkpoint(segment, &[ids, &targets])?)?;
        }
    }
    let loss = total.div(targets.clone().ne(-100)?.sum()?)?;
    loss.backward()?;
    loss.item()
}
