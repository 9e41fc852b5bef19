use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, take_gradients};

use super::{LARGE, default_scale, written_out};
use crate::exercises::video as exercise;

const HEADS: usize = 2;
const SIZE: usize = 8;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let clips = lab.count("clips", 2..=3, &[1]);
    let frames = lab.count("frames", 2..=3, &[2, 3, 1]);
    let patches = lab.size("patches", 40..=56);
    let shape = [clips, frames, HEADS, patches, SIZE];
    let input_bytes = lab.unit("input", shape.iter().product::<usize>() * 4);
    lab.unit("attention matrix", clips * frames * HEADS * patches * patches * 4);

    let new = |scale: f32| Tensor::randn(&shape, &device)?.mul(scale)?.requires_grad_();
    let inputs = [new(lab.input_scale(LARGE))?, new(1.0)?, new(1.0)?];
    let [q, k, v] = &inputs;
    let lengths: Vec<f32> = (0..clips).map(|clip| (patches - 5 * clip) as f32).collect();
    let is_patch = Tensor::arange(0, patches as i64, 1, DType::F32, &device)?
        .lt(Tensor::from_slice(&lengths, &[clips, 1], &device)?)?;
    let gradient = Tensor::randn(&shape, &device)?;
    let backward =
        |output: &Tensor| output.backward_with(BackwardOptions::new().gradient(&gradient));
    let take_each = || inputs.chunks(1).map(take_gradients).collect::<Result<Vec<_>>>();

    let watch = device.watch();
    let visible = is_patch.clone().reshape(&[clips, 1, 1, 1, patches])?;
    let expected = written_out([q, k, v], Some(&visible), default_scale(SIZE))?;
    // An answer may skip the padding.
    let flops = watch.flops() / 4 * 3;
    backward(&expected)?;
    let expected_gradients = take_each()?;
    lab.read_only("an argument", [q, k, v, &is_patch]);
    lab.step("arguments");

    let (output, usage) =
        lab.measure::<Tensor>("forward", || exercise::attend_in_frames(q, k, v, &is_patch))?;
    lab.expect_peak("of forward, on top of the arguments,", 4 * input_bytes, usage.peak)?;
    lab.expect_tensor("the outputs", &expected, &output)?;
    lab.expect_work(flops, usage)?;
    lab.measure("backward", || backward(&output))?;
    for ((name, expected), actual) in
        ["q", "k", "v"].iter().zip(expected_gradients).zip(take_each()?)
    {
        lab.expect_values(&format!("the gradients of {name}"), &expected, &actual)?;
    }
    Ok(())
}
