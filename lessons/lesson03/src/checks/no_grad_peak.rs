use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::no_grad_peak as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size_or_hidden("batch", 32..=96, 128..=768, 32);
    let wide = lab.size_in_steps("wide", 96..=128, 8);
    let narrow = lab.size_in_steps("narrow", 40..=64, 8);
    let few = lab.size_in_steps("few", 4..=36, 4);
    let many = lab.size_in_steps("many", 240..=320, 8);

    // In each of these the peak is at another op.
    for (case, features, classes) in [
        ("few features and few classes", few, few),
        ("many features and few classes", many, few),
        ("few features and many classes", few, many),
    ] {
        let first = nn::Linear::new(features, wide, &device)?;
        let second = nn::Linear::new(wide, narrow, &device)?;
        let third = nn::Linear::new(narrow, classes, &device)?;
        lab.step("layers");
        let forward = || {
            let x = Tensor::randn(&[batch, features], &device)?;
            let h = first.forward(x)?.relu()?;
            let h = second.forward(h)?.relu()?;
            third.forward(h)
        };
        let (_, usage) = lab.measure(case, || no_grad(forward))?;
        let predicted = predicted!(exercise::no_grad_peak(batch, features, wide, narrow, classes));
        lab.expect_prediction(&format!("the peak with {case}"), predicted, usage.peak)?;
    }
    Ok(())
}
