use vramlings_engine::autocast;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::mixed_bytes as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let tokens = lab.size_in_steps("tokens", 128..=384, 128);
    let width = lab.size_or_hidden("width", 6..=24, 26..=200, 2);
    let hidden = lab.size_in_steps("hidden", 16..=48, 16);
    let classes = lab.size_in_steps("classes", 16..=64, 16);

    let widen = nn::Linear::without_bias(width, hidden, &device)?;
    let norm = nn::LayerNorm::new(hidden, &device)?;
    let head = nn::Linear::without_bias(hidden, classes, &device)?;
    let x = Tensor::randn(&[tokens, width], &device)?;
    let labels = Tensor::randint(classes, &[tokens], &device)?;
    lab.step("layers and batch");

    let (_loss, usage) = lab.measure("forward", || {
        autocast(DType::Bf16, || {
            let h = norm.forward(widen.forward(x.clone())?)?.gelu()?;
            head.forward(h)?.cross_entropy(&labels)
        })
    })?;
    let predicted = predicted!(exercise::mixed_bytes(tokens, width, hidden, classes));
    lab.expect_prediction("the bytes that the loss holds", predicted, usage.kept)
}
