use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::graph_bytes as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size_or_hidden("batch", 32..=128, 160..=768, 32);
    let features = lab.size_in_steps("features", 36..=100, 8);
    let hidden = lab.size_in_steps("hidden", 128..=256, 16);
    let classes = lab.size_in_steps("classes", 4..=20, 4);

    let model = nn::Sequential::new()
        .then(nn::Linear::new(features, hidden, &device)?)
        .then(nn::Tanh)
        .then(nn::Linear::new(hidden, hidden, &device)?)
        .then(nn::Gelu)
        .then(nn::Linear::new(hidden, classes, &device)?);
    lab.step("model");
    let (_output, usage) =
        lab.measure("output", || model.forward(Tensor::randn(&[batch, features], &device)?))?;
    let predicted = predicted!(exercise::graph_bytes(batch, features, hidden, classes));
    lab.expect_prediction("the bytes that the output holds", predicted, usage.kept)
}
