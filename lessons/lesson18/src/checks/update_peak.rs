use vramlings_engine::optim::Implementation;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::update_peak as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let words = lab.size_in_steps("words", 200..=400, 8);
    let width = lab.size_in_steps("width", 16..=48, 16);
    let layers = lab.count("layers", 2..=5, &[0]);
    let classes = lab.size_in_steps("classes", 8..=96, 8);

    let mut body = nn::Sequential::new();
    for _ in 0..layers {
        body = body.then(nn::Linear::without_bias(width, width, &device)?);
    }
    for weight in body.parameters() {
        weight.set_requires_grad(false)?;
    }
    let model = nn::Sequential::new()
        .then(nn::Embedding::new(words, width, &device)?)
        .then(body)
        .then(nn::Linear::without_bias(width, classes, &device)?);
    model.forward(Tensor::randint(words, &[4], &device)?)?.mean()?.backward()?;
    lab.may_change(model.parameters());
    let before = lab.step("weights and gradients");

    let by_default = predicted!(exercise::default_peak(words, width, layers, classes));
    let in_a_loop = predicted!(exercise::for_loop_peak(words, width, layers, classes));
    for (name, implementation, predicted) in [
        ("`default_peak`", Implementation::Foreach, by_default),
        ("`for_loop_peak`", Implementation::ForLoop, in_a_loop),
    ] {
        let ((), usage) = lab.measure(name, || {
            optim::AdamW::new(model.parameters(), 1e-3)?.implementation(implementation).step()
        })?;
        lab.expect_prediction(name, predicted, before + usage.peak)?;
    }
    Ok(())
}
