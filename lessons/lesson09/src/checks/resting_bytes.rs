use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::resting_bytes as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let words = lab.size_or_hidden("words", 300..=500, 504..=2000, 4);
    let width = lab.size_in_steps("width", 32..=96, 32);
    let hidden = lab.size_in_steps("hidden", 128..=256, 32);
    let classes = lab.size_in_steps("classes", 4..=28, 4);

    let table = nn::Embedding::new(words, width, &device)?;
    table.parameters().iter().try_for_each(|weight| weight.set_requires_grad(false))?;
    let body = nn::Linear::without_bias(width, hidden, &device)?;
    let head = nn::Linear::without_bias(hidden, classes, &device)?;
    let mut sgd =
        optim::Sgd::with_momentum([table.parameters(), body.parameters()].concat(), 0.01, 0.9)?;
    let mut adam = optim::Adam::new(head.parameters(), 0.001)?;
    lab.step("model");
    for step in 1..=3 {
        sgd.zero_grad();
        adam.zero_grad();
        let vectors = table.forward(Tensor::randint(words, &[16], &device)?)?;
        head.forward(body.forward(vectors)?)?.mean()?.backward()?;
        sgd.step()?;
        adam.step()?;
        lab.step(format!("step {step}"));
    }
    let predicted = predicted!(exercise::resting_bytes(words, width, hidden, classes));
    lab.expect_prediction("the bytes between steps", predicted, device.memory_allocated())
}
