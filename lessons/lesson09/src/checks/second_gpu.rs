use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::second_gpu as exercise;

pub fn check(lab: &Lab) -> Verdict {
    // Two devices count separately even on one card. The lab measures the second.
    let gpus = [lab.device()?, lab.device()?];
    let batch = lab.size_or_hidden("batch", 64..=192, 256..=704, 64);
    let features = lab.size_in_steps("features", 36..=100, 8);
    let hidden = lab.size_in_steps("hidden", 224..=352, 32);
    let classes = lab.size_in_steps("classes", 4..=20, 4);

    let network = nn::Sequential::new()
        .then(nn::Linear::without_bias(features, hidden, &gpus[0])?)
        .then(nn::Tanh)
        .then(nn::Linear::without_bias(hidden, classes, &gpus[0])?);
    let model = nn::DataParallel::new(network, &gpus)?;
    let x = Tensor::randn(&[batch, features], &gpus[0])?;
    let before = lab.step("model");
    let _scores = model.forward(x)?;
    let held = lab.step("forward") - before;
    let predicted = predicted!(exercise::second_gpu(batch, features, hidden, classes));
    lab.expect_prediction("the bytes on the second GPU", predicted, held)
}
