use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::{expect_gradients, take_each_gradient};
use crate::exercises::low_rank as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let tokens = lab.count("tokens", 4..=6, &[1]);
    let inputs = lab.size("inputs", 150..=170);
    let outputs = lab.size("outputs", 180..=200);
    let rank = lab.count("rank", 2..=4, &[1]);
    let scale = lab.size("scale", 2..=5) as f32;
    let weight_bytes = lab.unit("frozen weight", outputs * inputs * 4);

    let trained = |shape: &[usize]| Tensor::randn(shape, &device)?.requires_grad_();
    let weight = Tensor::randn(&[outputs, inputs], &device)?;
    let (x, down, up) =
        (trained(&[tokens, inputs])?, trained(&[rank, inputs])?, trained(&[outputs, rank])?);
    let leaves = [x.clone(), down.clone(), up.clone()];
    let target = Tensor::randn(&[tokens, outputs], &device)?;
    let learn = |output: Tensor| {
        output.clone().mse_loss(&target)?.backward()?;
        Ok(output.detach())
    };
    let watch = device.watch();
    let change = x.clone().linear(&down, None)?.linear(&up, None)?.mul(scale)?;
    let expected = learn(x.clone().linear(&weight, None)?.add(change)?)?;
    let (flops, expected_gradients) = (watch.flops(), take_each_gradient(&leaves)?);
    lab.read_only("the input", [&x]);
    lab.read_only("a weight", [&weight, &down, &up]);
    lab.step("arguments");

    let (output, usage) = lab.measure::<Tensor>("forward and backward", || {
        learn(exercise::adapted(&x, &weight, &down, &up, scale)?)
    })?;
    lab.expect_peak("of forward and backward", weight_bytes / 2, usage.peak)?;
    lab.expect_tensor("the outputs", &expected, &output)?;
    expect_gradients(lab, &expected_gradients, &leaves)?;
    lab.expect_work(flops, usage)
}
