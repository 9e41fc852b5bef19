use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::{expect_rng_state, host_batches, take_gradients, with_dropout};
use crate::exercises::two_towers as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let largest = lab.size("largest batch", 11..=14);
    let hidden = lab.size("hidden", 1200..=1500);
    let hidden_bytes = lab.unit("hidden activation", largest * hidden * 4);
    let count = lab.count("batches", 8..=8, &[1]);
    let sizes = &[0, 2, 0, 1, 3, 0, 1, 5].map(|fewer| largest - fewer)[..count];
    let photo_tower = with_dropout([10, hidden, 4], &device)?;
    let text_tower = with_dropout([6, hidden, 4], &device)?;
    let temperature = Tensor::ones(&[], &device)?.requires_grad_()?;
    let weight_bytes = lab.step("towers");
    let batches: Vec<(Tensor, Tensor)> = host_batches(sizes, 10, &device)?
        .into_iter()
        .zip(host_batches(sizes, 6, &device)?)
        .collect();
    let loss_fn = |seen: Tensor, read: Tensor| {
        let rows: Vec<i64> = (0..seen.shape()[0] as i64).collect();
        let partners = Tensor::from_indices(&rows, &[rows.len()], &device)?;
        seen.div(&temperature)?.matmul(read.t()?)?.cross_entropy(partners)
    };
    let parts = [
        ("the photo tower's gradients", photo_tower.parameters()),
        ("the text tower's gradients", text_tower.parameters()),
        ("the temperature's gradients", vec![temperature.clone()]),
    ];

    let (start, watch) = (device.rng_state(), device.watch());
    let loss = {
        let (mut seen, mut read) = (Vec::new(), Vec::new());
        for (photos, captions) in &batches {
            seen.push(photo_tower.forward(photos.clone().to(&device)?)?);
            read.push(text_tower.forward(captions.clone().to(&device)?)?);
        }
        let loss = loss_fn(Tensor::cat(&seen, 0)?, Tensor::cat(&read, 0)?)?;
        loss.backward()?;
        loss.item()?
    };
    let (end, flops) = (device.rng_state(), watch.flops());
    let expected =
        parts.iter().map(|(_, weights)| take_gradients(weights)).collect::<Result<Vec<_>>>()?;
    device.set_rng_state(start);

    lab.read_only("the weights", parts.iter().flat_map(|(_, weights)| weights));
    lab.read_only("a batch", batches.iter().flat_map(|(photos, captions)| [photos, captions]));
    let (actual, usage) = lab.measure::<f32>("trained", || {
        exercise::train_towers(&photo_tower, &text_tower, &batches, loss_fn, &device)
    })?;
    let peak = usage.peak.saturating_sub(weight_bytes);
    lab.expect_peak("on top of the towers and their gradients", 12 * hidden_bytes, peak)?;
    lab.expect_values("the losses", &[loss], &[actual])?;
    for ((what, weights), expected) in parts.iter().zip(expected) {
        lab.expect_values(what, &expected, &take_gradients(weights)?)?;
    }
    lab.expect_work(flops, usage)?;
    // Enough for the embeddings and their gradients as plain numbers.
    lab.expect_on_device(16 * sizes.iter().sum::<usize>(), usage)?;
    expect_rng_state(lab, end, &device)?;
    lab.expect_bytes("afterwards, on top of the towers", weight_bytes, usage.kept)
}
