use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, gradients};

use super::two_layers;
use crate::exercises::next_words as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let positions = lab.size("positions", 64..=96);
    let features = lab.size("features", 8..=14);
    let hidden = lab.size("hidden", 10..=16);
    let words = lab.size("words", 400..=600);
    let logits_bytes = lab.unit("tensor of the logits' size", positions * words * 4);

    let model = two_layers([features, hidden, words], &device)?;
    let x = Tensor::randn(&[positions, features], &device)?.mul(lab.input_scale(400))?;
    let labels = Tensor::randint(words, &[positions], &device)?;
    let watch = device.watch();
    model.forward(x.clone())?.cross_entropy(&labels)?.backward()?;
    let (flops, expected_gradients) = (watch.flops(), gradients(&model)?);
    let expected = model.forward(x.clone())?.argmax(1, false)?.to_indices()?;
    model.zero_grad();

    lab.read_only("the batch", [&x, &labels]);
    lab.step("model and batch");
    let (picked, usage) =
        lab.measure::<Tensor>("step", || exercise::next_words(&model, &x, &labels))?;
    lab.expect_values("the gradients", &expected_gradients, &gradients(&model)?)?;
    lab.require(
        picked.to_indices()? == expected,
        "The work has changed: these are not the words with the highest logits.",
    )?;
    lab.require(picked.shape() == [positions], "The words must have the shape of the labels.")?;
    lab.require(picked.device() == &device, "The words are not on the device.")?;
    lab.expect_work(flops, usage)?;
    // The highest logits may be found on the host.
    lab.expect_on_device(positions * words, usage)?;
    lab.expect_peak("on top of the model and the batch", logits_bytes * 7 / 2, usage.peak)
}
