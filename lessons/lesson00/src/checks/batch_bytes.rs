use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::batch_bytes as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size_or_hidden("batch", 2..=16, 18..=128, 2);
    let side = lab.size_in_steps("side", 16..=64, 16);

    let _images = Tensor::empty(&[batch, 3, side, side], DType::F32, &device)?;
    lab.step("images");
    let _labels = Tensor::empty(&[batch, side, side], DType::I64, &device)?;
    lab.step("labels");
    let _mask = Tensor::empty(&[batch, side, side], DType::U8, &device)?;
    let allocated = lab.step("mask");
    lab.expect_prediction(
        "the batch's bytes",
        predicted!(exercise::batch_bytes(batch, side)),
        allocated,
    )
}
