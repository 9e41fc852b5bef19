use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::{expect_rng_state, take_gradients, with_dropout};
use crate::exercises::two_totals as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let passes = lab.count("passes", 22..=26, &[1, 2]);
    let batch = lab.size("batch", 64..=96);
    let places = lab.size("places", 60..=90);
    let truth_bytes = lab.unit("tensor of the truth's size", batch * places * 4);
    let model = with_dropout([12, 24, places], &device)?;
    let weight_bytes = lab.step("model");
    let x = Tensor::randn(&[batch, 12], &device)?;
    let truth = Tensor::rand(&[batch, places], &device)?;

    let (start, watch) = (device.rng_state(), device.watch());
    let loss = plain_step(&model, &x, &truth, passes)?;
    let (end, flops) = (device.rng_state(), watch.flops());
    let expected = take_gradients(&model.parameters())?;
    device.set_rng_state(start);

    lab.read_only("an argument", [&x, &truth]);
    lab.step("x and truth");
    let train = || exercise::train_on(&model, &x, &truth, passes);
    let (actual, usage) = lab.measure::<f32>("trained", train)?;
    lab.expect_peak("on top of the model and the arguments", 22 * truth_bytes, usage.peak)?;
    lab.expect_values("the losses", &[loss], &[actual])?;
    lab.expect_values("the gradients", &expected, &take_gradients(&model.parameters())?)?;
    lab.expect_work(flops, usage)?;
    // Only the model has to run on the device, not the totals or the loss.
    // The loss takes as much work after one pass as after many.
    let on_the_host = 8 * passes.max(22) * truth.numel();
    lab.expect_on_device(on_the_host, usage)?;
    expect_rng_state(lab, end, &device)?;
    lab.expect_bytes(
        "afterwards, on top of the model and the arguments",
        weight_bytes,
        usage.kept,
    )?;

    device.set_rng_state(start);
    lab.expect_on_device(on_the_host, lab.expect_added(&model.parameters(), &expected, train)?)
}

fn plain_step(model: &nn::Sequential, x: &Tensor, truth: &Tensor, passes: usize) -> Result<f32> {
    let guesses = (0..passes).map(|_| model.forward(x.clone())).collect::<Result<Vec<_>>>()?;
    let guesses = Tensor::stack(&guesses, 0)?;
    let mean = guesses.clone().mean_dim(0, false)?;
    let variance = guesses.sub(&mean)?.pow(2.0)?.mean_dim(0, false)?.add(0.1)?;
    let loss = mean.sub(truth)?.pow(2.0)?.div(&variance)?.add(variance.log()?)?.mean()?;
    loss.backward()?;
    loss.item()
}
