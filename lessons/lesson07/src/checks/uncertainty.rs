use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use super::{expect_rng_state, with_dropout};
use crate::exercises::uncertainty as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.expect_from_any(State::GradMode);
    // The task is to run the model with dropout on.
    lab.promise(State::TrainingMode);
    let device = lab.device()?;
    // A variance needs two passes. That of one is 0, or whatever rounding leaves.
    let passes = lab.count("passes", 20..=30, &[2]);
    let batch = lab.size("batch", 32..=64);
    let pixels = lab.size("pixels", 100..=160);
    let result_bytes = lab.unit("tensor of the result's size", batch * pixels * 4);
    let model = with_dropout([16, 24, pixels], &device)?;
    let photos = Tensor::randn(&[batch, 16], &device)?;

    let (start, watch) = (device.rng_state(), device.watch());
    let run = |_| no_grad(|| model.forward(photos.clone())?.cpu());
    let all = Tensor::stack(&(0..passes).map(run).collect::<Result<Vec<_>>>()?, 0)?;
    let (end, flops) = (device.rng_state(), watch.flops());
    let expected = all.clone().sub(all.mean_dim(0, false)?)?.pow(2.0)?.mean_dim(0, false)?;
    device.set_rng_state(start);

    lab.read_only("the photos", [&photos]);
    lab.step("model and photos");
    let (variances, usage) = lab
        .measure::<Tensor>("variances", || exercise::uncertainty(&model, photos.clone(), passes))?;
    lab.expect_peak("on top of the model and the photos", 10 * result_bytes, usage.peak)?;
    lab.expect_tensor("the variances", &expected.to(&device)?, &variances)?;
    lab.expect_work(flops, usage)?;
    // Only the model has to run on the device, not the statistics.
    lab.expect_on_device(8 * passes * batch * pixels, usage)?;
    let runs = usage.flops * passes as u64 / flops;
    lab.require(
        runs == passes as u64,
        format!("The variances are right, but took {runs} runs of the model in place of {passes}."),
    )?;
    expect_rng_state(lab, end, &device)?;
    lab.expect_bytes("afterwards, on top of the model and the photos", result_bytes, usage.kept)
}
