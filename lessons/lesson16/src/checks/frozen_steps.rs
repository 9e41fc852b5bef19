use vramlings_engine::autocast;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, take_gradients};

use super::{TOLERANCE, expect_f32_weights, square_layer};
use crate::exercises::frozen_steps as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.set_tolerance(TOLERANCE);
    let device = lab.device()?;
    let batch = lab.size("batch", 12..=16);
    let width = lab.size("width", 40..=56);
    let steps = lab.count("steps", 7..=9, &[0, 1]);
    let cast_bytes = lab.unit("16-bit weight", width * width * 2);
    let state_bytes = lab.unit("16-bit state", batch * width * 2);

    let layer = square_layer(width, &device)?;
    layer.weight.get().set_requires_grad(false)?;
    let start = Tensor::randn(&[batch, width], &device)?.requires_grad_()?;
    let goal = Tensor::randn(&[batch, width], &device)?;
    let backward = |state: &Tensor| state.clone().to_dtype(DType::F32)?.mse_loss(&goal)?.backward();
    let take_gradient = || take_gradients(std::slice::from_ref(&start));
    let watch = device.watch();
    let expected = autocast(DType::Bf16, || {
        (0..steps).try_fold(start.clone(), |state, _| layer.forward(state)?.tanh())
    })?;
    let flops = watch.flops();
    backward(&expected)?;
    let expected_gradient = take_gradient()?;
    lab.read_only("the first state", [&start]);
    lab.read_only("the layer's weight", layer.parameters());
    lab.step("arguments");

    let (state, usage) =
        lab.measure::<Tensor>("forward", || exercise::unroll(&layer, &start, steps))?;
    lab.expect_at_most("after forward", cast_bytes + (steps + 1) * state_bytes, usage.kept)?;
    expect_f32_weights(lab, &layer)?;
    // With no step, `start` may come back in either type.
    let expected = if steps == 0 { expected.to_dtype(state.dtype())? } else { expected };
    lab.expect_tensor("the last states", &expected, &state)?;
    lab.expect_work(flops, usage)?;

    lab.measure("backward", || backward(&state))?;
    let weight = layer.weight.get();
    lab.require(
        !weight.requires_grad() && weight.grad().is_none(),
        "The layer is no longer frozen.",
    )?;
    lab.expect_values("the gradients", &expected_gradient, &take_gradient()?)
}
