use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use super::{LARGE, default_scale, written_out};
use crate::exercises::questions as exercise;

const SIZE: usize = 8;

pub fn check(lab: &Lab) -> Verdict {
    lab.expect_from_any(State::GradMode);
    let device = lab.device()?;
    let questions = lab.count("questions", 3..=4, &[1]);
    let heads = lab.size_in_steps("heads", 6..=12, 6);
    let key_heads = lab.count("key_heads", 2..=3, &[2, 1, heads]);
    let tokens = lab.count("tokens", 3..=5, &[3, 1]);
    let length = lab.size("length", 130..=160);
    let result_bytes = lab.unit("result", questions * heads * tokens * SIZE * 4);
    lab.unit("attention matrix", questions * heads * tokens * length * 4);
    lab.unit("repeated key tensor", heads * length * SIZE * 4);

    let q =
        Tensor::randn(&[questions, heads, tokens, SIZE], &device)?.mul(lab.input_scale(LARGE))?;
    let k = Tensor::randn(&[1, key_heads, length, SIZE], &device)?;
    let v = Tensor::randn(&[1, key_heads, length, SIZE], &device)?;
    let repeated = |x: &Tensor| x.clone().repeat_interleave(heads / key_heads, 1);
    let watch = device.watch();
    let expected = written_out([&q, &repeated(&k)?, &repeated(&v)?], None, default_scale(SIZE))?;
    let flops = watch.flops();
    lab.read_only("an argument", [&q, &k, &v]);
    lab.step("arguments");

    let (output, usage) = lab.measure::<Tensor>("read", || exercise::read_document(&q, &k, &v))?;
    lab.expect_peak("on top of the arguments", 3 * result_bytes + 2 * KIB, usage.peak)?;
    lab.expect_tensor("the outputs", &expected, &output)?;
    lab.expect_work(flops, usage)
}
