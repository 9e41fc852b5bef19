use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::take_gradients;
use crate::exercises::scaled_relu as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size("batch", 100..=160);
    let inputs = lab.size("inputs", 8..=16);
    let outputs = lab.size("outputs", 200..=300);
    let scale = lab.count("scale in quarters", 5..=36, &[1, 4]) as f32 / 4.0;
    let output_bytes = lab.unit("output", batch * outputs * 4);

    let layer = nn::Linear::new(inputs, outputs, &device)?;
    // Eighths multiply and add without rounding, so no order of ops moves a value across 0.
    let eighths = |shape: &[usize]| {
        Tensor::randint(17, shape, &device)?.to_dtype(DType::F32)?.sub(8.0)?.div(8.0)
    };
    for mut weight in layer.parameters() {
        no_grad(|| weight.copy_(eighths(weight.shape())?))?;
    }
    let x = eighths(&[batch, inputs])?.requires_grad_()?;
    let leaves = [layer.parameters(), vec![x.clone()]].concat();
    let gradient = eighths(&[batch, outputs])?;
    let backward = |from: &Tensor| from.backward_with(BackwardOptions::new().gradient(&gradient));
    let watch = device.watch();
    let expected = layer.forward(x.clone())?.relu()?.mul(scale)?;
    let flops = watch.flops();
    backward(&expected)?;
    let expected_gradients = take_gradients(&leaves)?;
    lab.read_only("the weights", layer.parameters());
    lab.read_only("the input", [&x]);
    lab.step("arguments");

    let (output, usage) =
        lab.measure::<Tensor>("forward", || exercise::scaled_relu(&layer, x.clone(), scale))?;
    lab.expect_peak("of forward, on top of the arguments,", output_bytes * 3 / 2, usage.peak)?;
    lab.expect_tensor("the outputs", &expected, &output)?;
    lab.expect_work(flops, usage)?;
    lab.measure("backward", || backward(&output))?;
    lab.expect_values("the gradients", &expected_gradients, &take_gradients(&leaves)?)
}
