use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::still_alive as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let a = lab.size_in_steps("a", 1024..=2048, 128);
    let b = lab.size_in_steps("b", 2560..=3584, 128);
    let c = lab.size_in_steps("c", 4096..=5120, 128);
    let d = lab.size_or_hidden("d", 12288..=16384, 16512..=32768, 128);
    let load = |count| Tensor::rand(&[count], &device);

    let image = load(a)?;
    let image = load(b)?.sub(image.clone().mean()?)?;
    let image = image.exp()?;

    let mut best = load(c)?;
    for _ in 0..3 {
        let guess = load(d)?;
        best = guess.clone().sub(best.clone().mean()?)?;
    }

    let _ = best;
    drop(image);
    let measured = lab.step("here");
    lab.expect_prediction(
        "the bytes still allocated",
        predicted!(exercise::still_alive(a, b, c, d)),
        measured,
    )
}
