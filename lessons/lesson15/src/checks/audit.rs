use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::audit as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size_or_hidden("batch", 32..=96, 128..=1024, 32);
    let inputs = lab.size_in_steps("inputs", 20..=52, 8);
    let width = lab.size_in_steps("width", 128..=224, 32);
    let steps = lab.count("steps", 3..=7, &[1]);

    let layer = nn::Linear::without_bias(inputs, width, &device)?;
    let mut optimizer = optim::Adam::new(layer.parameters(), 0.01)?;
    let (mut losses, mut firsts) = (Vec::new(), Vec::new());
    let mut spread = Tensor::zeros(&[], &device)?;
    for step in 1..=steps {
        optimizer.zero_grad();
        let y = layer.forward(Tensor::randn(&[batch, inputs], &device)?)?.tanh()?;
        firsts.push(y.clone().detach().select(0, 0)?);
        spread.add_(y.clone().sub(0.5)?.pow(2.0)?.mean()?)?;
        let loss = y.pow(2.0)?.mean()?;
        loss.backward()?;
        optimizer.step()?;
        losses.push(loss);
        lab.step(format!("step {step}"));
    }
    let _best = layer.state_dict();
    let _y = layer.forward(Tensor::randn(&[batch, inputs], &device)?)?.tanh()?.cpu()?;
    let predicted = predicted!(exercise::audit(batch, inputs, width, steps));
    lab.expect_prediction("the bytes at the end", predicted, lab.step("the end"))
}
