use vramlings_engine::checkpoint;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::stretch_bytes as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size_or_hidden("batch", 16..=64, 80..=512, 16);
    let width = lab.size_in_steps("width", 24..=72, 16);
    let segments = lab.count("segments", 3..=7, &[1, 2]);
    let layers = lab.count("layers", 2..=5, &[2, 1]);

    let mut model = vec![nn::Sequential::new(); segments];
    for segment in &mut model {
        for _ in 0..layers {
            *segment = segment.clone().then(nn::Linear::new(width, width, &device)?).then(nn::Gelu);
        }
    }
    lab.step("model");
    let (_output, usage) = lab.measure("forward", || {
        let mut x = Tensor::randn(&[batch, width], &device)?;
        for segment in &model[..segments - 1] {
            let segment = segment.clone();
            x = checkpoint(move |inputs| segment.forward(inputs[0].clone()), &[&x])?;
        }
        model[segments - 1].forward(x)
    })?;
    let predicted = predicted!(exercise::stretch_bytes(batch, width, segments, layers));
    lab.expect_prediction("the bytes that the output holds", predicted, usage.kept)
}
