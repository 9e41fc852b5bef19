use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::kept_bytes as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let rows = lab.size_in_steps("rows", 48..=240, 32);
    let columns = lab.size_or_hidden("columns", 128..=640, 768..=1024, 128);
    let source = || Tensor::zeros(&[rows, columns], &device);

    let _top = source()?.narrow(0, 0, 8)?.contiguous()?;
    lab.step("top");
    let _left = source()?.narrow(1, 0, 8)?.contiguous()?;
    lab.step("left");
    let _halves = source()?.chunk(2, 0)?;
    lab.step("halves");
    let _tiled = source()?.select(0, 0)?.copy()?.expand(&[1000, columns])?;
    let allocated = lab.step("tiled");
    lab.expect_prediction(
        "the bytes that stay",
        predicted!(exercise::kept_bytes(rows, columns)),
        allocated,
    )
}
