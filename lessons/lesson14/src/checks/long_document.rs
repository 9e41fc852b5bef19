use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use crate::exercises::long_document as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.expect_from_any(State::GradMode);
    let device = lab.device()?;
    let heads = lab.count("heads", 2..=2, &[2, 3]);
    let length = lab.size_in_steps("length", 201..=351, 2);
    let size = lab.size("size", 6..=12);
    let result_bytes = lab.unit("tensor of the result's size", heads * length * size * 4);
    let matrix_bytes = lab.unit("attention matrix", heads * length * length * 4);
    let input = || Tensor::randn(&[heads, length, size], &device);
    let (queries, keys, values) = (input()?.mul(lab.input_scale(50))?, input()?, input()?);

    let watch = device.watch();
    let scores = queries.clone().matmul(keys.clone().transpose(1, 2)?)?;
    let expected = scores.div((size as f32).sqrt())?.softmax(-1)?.matmul(&values)?;
    let flops = watch.flops();
    lab.read_only("an input", [&queries, &keys, &values]);
    lab.step("inputs");
    let (result, usage) =
        lab.measure::<Tensor>("attention", || exercise::attend(&queries, &keys, &values))?;
    lab.expect_tensor("the results", &expected, &result)?;
    lab.expect_work(flops, usage)?;
    lab.expect_peak("on top of the inputs", 3 * result_bytes + matrix_bytes / 4, usage.peak)
}
