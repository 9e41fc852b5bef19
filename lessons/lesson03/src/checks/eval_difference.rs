use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::eval_difference as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size_or_hidden("batch", 32..=128, 160..=768, 32);
    let features = lab.size_in_steps("features", 36..=100, 8);
    let wide = lab.size_in_steps("wide", 160..=256, 16);
    let narrow = lab.size_in_steps("narrow", 48..=112, 16);
    let model = nn::Sequential::new()
        .then(nn::Linear::new(features, wide, &device)?)
        .then(nn::Relu)
        .then(nn::Dropout::new(0.5))
        .then(nn::Linear::new(wide, narrow, &device)?)
        .then(nn::Gelu)
        .then(nn::Dropout::new(0.5))
        .then(nn::Linear::new(narrow, 1, &device)?);
    lab.step("model");

    let forward = || model.forward(Tensor::randn(&[batch, features], &device)?);
    let (_first, training) = lab.measure("output in training mode", forward)?;
    model.eval();
    let (_second, eval) = lab.measure("output in eval mode", forward)?;
    let predicted = predicted!(exercise::eval_difference(batch, features, wide, narrow));
    lab.expect_prediction("the difference between the modes", predicted, training.kept - eval.kept)
}
