use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use crate::exercises::shared_keys as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.expect_from_any(State::GradMode);
    let device = lab.device()?;
    let batch = lab.size("batch", 2..=4);
    let heads = lab.size("heads", 5..=8);
    let length = lab.size("length", 80..=120);
    let size = lab.size("size", 48..=64);
    lab.unit("cache of keys for every head", batch * heads * length * size * 4);
    let scores_bytes = lab.unit("tensor of scores", batch * heads * length * 4);
    let result_bytes = lab.unit("tensor of the result's size", batch * heads * size * 4);
    let queries = Tensor::randn(&[batch, heads, size], &device)?.mul(0.2 * lab.input_scale(40))?;
    let cache = || Tensor::randn(&[batch, length, size], &device);
    let (keys, values) = (cache()?, cache()?);

    let watch = device.watch();
    let for_each_head = |cache: &Tensor| cache.clone().unsqueeze(1);
    let scores = queries.clone().unsqueeze(2)?.matmul(for_each_head(&keys)?.transpose(2, 3)?)?;
    let expected = scores.softmax(-1)?.matmul(for_each_head(&values)?)?.squeeze(2)?;
    let flops = watch.flops();
    lab.read_only("an input", [&queries, &keys, &values]);
    lab.step("inputs");
    let (result, usage) =
        lab.measure::<Tensor>("attention", || exercise::attend(queries.clone(), &keys, &values))?;
    lab.expect_tensor("the results", &expected, &result)?;
    lab.expect_work(flops, usage)?;
    lab.expect_peak("on top of the inputs", 3 * (scores_bytes + result_bytes), usage.peak)
}
