use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::after_backward as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    // Odd sizes, so that no tensor fills its block.
    let batch = lab.size_or_hidden("batch", 11..=41, 43..=199, 2);
    let inputs = lab.size_in_steps("inputs", 21..=61, 2);
    let outputs = lab.size_in_steps("outputs", 131..=171, 2);

    let layer = nn::Linear::new(inputs, outputs, &device)?;
    lab.step("layer");
    let x = Tensor::randn(&[batch, inputs], &device)?;
    lab.step("x");
    let loss = layer.forward(x.clone())?.tanh()?.mean()?;
    lab.step("loss");
    loss.backward()?;
    let allocated = lab.step("backward");
    let predicted = predicted!(exercise::after_backward(batch, inputs, outputs));
    lab.expect_prediction("the bytes after backward", predicted, allocated)
}
