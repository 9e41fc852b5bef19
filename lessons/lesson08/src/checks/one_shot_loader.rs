use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::{embed_all, host_batches, spread_loss, take_gradients};
use crate::exercises::one_shot_loader as exercise;

/// Adding in another order stays far below this, and clips kept as `bf16` land far above it.
const ROUNDING_OF_F32: f32 = 1e-5;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batches = lab.count("batches", 7..=10, &[1]);
    let batch = lab.size("batch", 48..=64);
    let pixels = lab.size("pixels", 800..=1200);
    let clip_bytes = lab.unit("batch of clips", batch * pixels * 4);
    let model = nn::Sequential::new()
        .then(nn::Linear::new(pixels, 12, &device)?)
        .then(nn::Tanh)
        .then(nn::Linear::new(12, 4, &device)?);
    let clips = host_batches(&vec![batch; batches], pixels, &device)?;

    let watch = device.watch();
    spread_loss(embed_all(&model, &clips, &device)?)?.backward()?;
    let (flops, expected) = (watch.flops(), take_gradients(&model.parameters())?);

    let weight_bytes = lab.step("model");
    let loader = (1..).zip(clips).map(|(index, batch)| {
        lab.step(format!("before batch {index}"));
        let clips = batch.to(&device)?;
        Ok(clips.named("clips"))
    });
    let ((), usage) =
        lab.measure("trained", || exercise::train_on_clips(&model, loader, spread_loss))?;
    lab.expect_peak("on top of the model", 4 * clip_bytes, usage.peak)?;
    let actual = take_gradients(&model.parameters())?;
    lab.expect_values("the gradients", &expected, &actual)?;
    lab.require(
        relative_error(&expected, &actual) < ROUNDING_OF_F32,
        "The gradients are close, but not the same. Have the clips lost some of their bits?",
    )?;
    lab.expect_work(flops, usage)?;
    // The clips may wait on the host, even as plain numbers.
    lab.expect_on_device(batches * batch * pixels, usage)?;
    lab.expect_bytes("afterwards, on top of the model", weight_bytes, usage.kept)
}

fn relative_error(expected: &[f32], actual: &[f32]) -> f32 {
    let errors: f32 = expected.iter().zip(actual).map(|(e, a)| (e - a) * (e - a)).sum();
    (errors / expected.iter().map(|e| e * e).sum::<f32>()).sqrt()
}
