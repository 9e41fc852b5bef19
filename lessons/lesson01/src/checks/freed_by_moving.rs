use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::freed_by_moving as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size_or_hidden("batch", 32..=128, 160..=384, 32);
    let pixels = lab.size_in_steps("pixels", 256..=512, 32);
    let code_size = lab.size_in_steps("code_size", 36..=100, 8);
    let classes = lab.size_in_steps("classes", 4..=20, 4);
    let encoder = nn::Linear::new(pixels, code_size, &device)?;
    let decoder = nn::Linear::new(code_size, pixels, &device)?;
    let head = nn::Linear::new(code_size, classes, &device)?;
    let x = Tensor::rand(&[batch, pixels], &device)?;
    lab.step("layers and x");

    let code = encoder.forward(x)?;
    let picture = decoder.forward(code.clone())?.sigmoid()?;
    let preview = picture.clone().mul(255.0)?;
    let logits = head.forward(code.clone())?;
    lab.step("forward");
    let (_on_host, usage) = lab.measure("to the host", || {
        Ok([code.cpu()?, picture.cpu()?, preview.cpu()?, logits.cpu()?])
    })?;
    let predicted = predicted!(exercise::freed_by_moving(batch, pixels, code_size, classes));
    lab.expect_prediction("the bytes freed", predicted, -usage.kept)
}
