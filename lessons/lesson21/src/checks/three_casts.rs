use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::{expect_gradients, take_each_gradient};
use crate::exercises::three_casts as exercise;

const RANK: usize = 2;
const OUTPUTS: usize = 4;

pub fn check(lab: &Lab) -> Verdict {
    // Tight enough to tell `f16` from `f32`.
    lab.set_tolerance(1e-4);
    let device = lab.device()?;
    let tokens = lab.size("tokens", 40..=60);
    let hidden = lab.size("hidden", 100..=140);
    let copy_bytes = lab.unit("f32 copy of the input", tokens * hidden * 4);
    let output_bytes = lab.unit("output", tokens * OUTPUTS * 4);

    let x = Tensor::randn(&[tokens, hidden], &device)?.to_dtype(DType::Bf16)?.requires_grad_()?;
    let trained = |shape: &[usize]| Tensor::randn(shape, &device)?.requires_grad_();
    let (mut adapters, mut weights) = (Vec::new(), Vec::new());
    for _ in 0..3 {
        let (down, up) = (trained(&[RANK, hidden])?, trained(&[OUTPUTS, RANK])?);
        weights.extend([down.clone(), up.clone()]);
        adapters.push(exercise::Adapter { down, up });
    }
    let learn = |changes: &[Tensor]| Tensor::cat(changes, 1)?.pow(2.0)?.sum()?.backward();
    let (mut expected, watch) = (Vec::new(), device.watch());
    for pair in weights.chunks(2) {
        expected
            .push(x.clone().to_dtype(DType::F32)?.linear(&pair[0], None)?.linear(&pair[1], None)?);
    }
    let flops = watch.flops();
    learn(&expected)?;
    let expected_gradients = take_each_gradient(&weights)?;
    let expected_input_gradient =
        x.grad().expect("backward reaches the input").to_dtype(DType::F32)?;
    x.clear_grad();
    lab.read_only("the input", [&x]);
    lab.read_only("an adapter", &weights);
    lab.step("arguments");

    let (changes, usage) =
        lab.measure::<Vec<Tensor>>("forward", || exercise::changes(&x, &adapters))?;
    let budget = copy_bytes * 3 / 2 + 3 * output_bytes;
    lab.expect_at_most("after forward, on top of the arguments", budget, usage.kept)?;
    lab.require(changes.len() == expected.len(), "There must be one output for each adapter.")?;
    for (expected, change) in expected.iter().zip(&changes) {
        lab.expect_tensor("the outputs", expected, change)?;
    }
    lab.expect_work(flops, usage)?;

    lab.measure("backward", || learn(&changes))?;
    expect_gradients(lab, &expected_gradients, &weights)?;
    // This gradient has 16 bits, and its three parts may be rounded before or after they are added.
    let gradient = x.grad().map_or_else(|| x.zeros_like(), Ok)?;
    let largest = |values: Tensor| values.abs()?.flatten(0, 1)?.amax(0, false)?.item();
    let error = largest(expected_input_gradient.clone().sub(gradient)?)?;
    lab.require(
        error <= 0.03 * largest(expected_input_gradient)?,
        "The work has changed: the input's gradient is not what it should be.",
    )
}
