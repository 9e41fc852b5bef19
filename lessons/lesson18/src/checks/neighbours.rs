use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, take_gradients};

use crate::exercises::neighbours as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.count("batch", 8..=12, &[1]);
    let kinds = lab.count("kinds", 2..=4, &[2, 1]);
    let junctions = lab.size("junctions", 64..=72);
    let width = lab.size("width", 2..=3);
    let shape = [batch, kinds, junctions, width];
    let features_bytes = lab.unit("features", batch * kinds * junctions * width * 4);
    lab.unit("roads for every sample", batch * kinds * junctions * junctions * 4);

    let roads = Tensor::rand(&[kinds, junctions, junctions], &device)?;
    let features = Tensor::randn(&shape, &device)?.mul(lab.input_scale(100_000))?;
    let (features, gradient) = (features.requires_grad_()?, Tensor::randn(&shape, &device)?);
    let backward =
        |output: &Tensor| output.backward_with(BackwardOptions::new().gradient(&gradient));
    let watch = device.watch();
    let expected = roads.clone().matmul(&features)?;
    backward(&expected)?;
    let (flops, leaves) = (watch.flops(), [features.clone()]);
    let expected_gradient = take_gradients(&leaves)?;
    lab.read_only("the arguments", [&roads, &features]);
    lab.step("arguments");

    let (output, usage) = lab.measure::<Tensor>("forward and backward", || {
        let output: Tensor = exercise::mix_neighbours(&roads, features.clone())?;
        // An output of another shape is reported as such below.
        if output.shape() == shape {
            backward(&output)?;
        }
        Ok(output)
    })?;
    lab.expect_peak("of forward and backward", 10 * features_bytes, usage.peak)?;
    lab.expect_tensor("the outputs", &expected, &output)?;
    lab.expect_values("the gradients", &expected_gradient, &take_gradients(&leaves)?)?;
    lab.expect_work(flops, usage)
}
