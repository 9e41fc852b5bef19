use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use super::{LARGE, written_out};
use crate::exercises::next_chunk as exercise;

const BATCH: usize = 2;
const SIZE: usize = 8;

pub fn check(lab: &Lab) -> Verdict {
    lab.expect_from_any(State::GradMode);
    let device = lab.device()?;
    let heads = lab.size("heads", 4..=6);
    let length = lab.size("length", 60..=80);
    let new = lab.count("new", 20..=28, &[1, length]);
    let scale = 1.0 / lab.size("1 / scale", 4..=6) as f32;
    let key_bytes = lab.unit("key tensor", BATCH * heads * length * SIZE * 4);
    let result_bytes = lab.unit("result", BATCH * heads * new * SIZE * 4);
    lab.unit("attention matrix", BATCH * heads * new * length * 4);

    let queries = Tensor::randn(&[BATCH, heads, new, SIZE], &device)?;
    let queries = queries.mul(lab.input_scale(2 * LARGE))?;
    let keys = Tensor::randn(&[BATCH, heads, SIZE, length], &device)?;
    let values = Tensor::randn(&[BATCH, heads, length, SIZE], &device)?;
    let watch = device.watch();
    let expected = {
        let all = Tensor::full(&[new, length], 1.0, DType::Bool, &device)?;
        let (visible, keys) = (all.tril((length - new) as i64)?, keys.clone().transpose(2, 3)?);
        written_out([&queries, &keys, &values], Some(&visible), scale)?
    };
    // An answer may skip the pairs that are hidden.
    let flops = watch.flops() / 4 * if new < length { 3 } else { 2 };
    lab.read_only("an argument", [&queries, &keys, &values]);
    lab.step("arguments");

    let (output, usage) =
        lab.measure::<Tensor>("attend", || exercise::attend(&queries, &keys, &values, scale))?;
    let budget = key_bytes + 3 * result_bytes + 16 * new * length;
    // For one token, the rounding of small blocks would outweigh the mask's part of the budget.
    if new > 1 {
        lab.expect_peak("on top of the arguments", budget, usage.peak)?;
    }
    lab.expect_tensor("the outputs", &expected, &output)?;
    lab.expect_work(flops, usage)?;
    // An answer may build its mask on the host.
    lab.expect_on_device(4 * new * length, usage)
}
