use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::fresh_codes as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size_or_hidden("batch", 32..=128, 160..=384, 32);
    let code_size = lab.size_in_steps("code_size", 36..=100, 8);
    let pixels = lab.size_in_steps("pixels", 256..=640, 128);
    let decoder = nn::Linear::new(code_size, pixels, &device)?;
    let mut total = Tensor::zeros(&[], &device)?;
    lab.may_change([&total]);
    lab.step("decoder and total");

    let mut step = || {
        let pictures = Tensor::rand(&[batch, pixels], &device)?;
        let code = Tensor::randn(&[batch, code_size], &device)?.requires_grad_()?;
        let tint = Tensor::zeros(&[pixels], &device)?.requires_grad_()?;
        let noise = Tensor::randn(&[batch, code_size], &device)?;
        let guess = decoder.forward(code.add(noise)?)?.add(tint)?.sigmoid()?;
        let loss = guess.sub(pictures)?.pow(2.0)?.mean()?;
        loss.backward()?;
        total.add_(loss)
    };
    lab.measure("step 1", &mut step)?;
    let ((), usage) = lab.measure("step 2", &mut step)?;
    let predicted = predicted!(exercise::fresh_codes(batch, code_size, pixels));
    lab.expect_prediction("the growth per step", predicted, usage.kept)
}
