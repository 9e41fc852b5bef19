use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use super::{embed_all, host_batches, with_dropout};
use crate::exercises::cache_bytes as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batches = lab.count("batches", 3..=7, &[1]);
    let batch = lab.size_in_steps("batch", 32..=64, 32);
    let inputs = lab.size_or_hidden("inputs", 20..=52, 60..=196, 8);
    let hidden = lab.size_in_steps("hidden", 128..=256, 16);
    let width = lab.size_in_steps("width", 8..=16, 4);
    let model = with_dropout([inputs, hidden, width], &device)?;
    let photos = host_batches(&vec![batch; batches], inputs, &device)?;
    let before = lab.step("model");

    let all = no_grad(|| embed_all(&model, &photos, &device))?.requires_grad_()?;
    lab.step("all embeddings");
    let similarities = all.clone().matmul(all.clone().t()?)?;
    similarities.log_softmax(1)?.mean()?.backward()?;
    lab.step("the loss's backward");
    let _again = model.forward(photos[0].clone().to(&device)?)?;
    let measured = lab.step("the first batch again") - before;
    let predicted = predicted!(exercise::cache_bytes(batches, batch, inputs, hidden, width));
    lab.expect_prediction("the allocated bytes", predicted, measured)
}
