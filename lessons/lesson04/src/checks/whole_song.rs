use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::take_gradients;
use crate::exercises::whole_song as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let window = lab.count("window", 3..=4, &[1]);
    // The last window is usually short, but may also be full, or be the only one.
    let edges = [3 * window, 1, window, 2 * window];
    let steps = lab.count("steps", 4 * window + 1..=4 * window + 2, &edges);
    let batch = lab.size("batch", 96..=128);
    let inputs = lab.size("inputs", 4..=8);
    let hidden = lab.size("hidden", 12..=20);
    let state_bytes = lab.unit("state-sized tensor", batch * hidden * 4);
    let lstm = nn::Lstm::new(inputs, hidden, &device)?;
    let learned = || Tensor::randn(&[batch, hidden], &device)?.requires_grad_();
    let start = [learned()?, learned()?];
    let model_bytes = lab.step("model");
    let song = Tensor::randn(&[steps, batch, inputs], &device)?;
    let targets = Tensor::rand(&[steps, batch, hidden], &device)?;

    let watch = device.watch();
    let loss = truncated_loss(&lstm, start.clone().into(), &song, &targets, window)?;
    let flops = watch.flops();
    let expected = [take_gradients(&lstm.parameters())?, take_gradients(&start)?];

    lab.read_only("an argument", [&start[0], &start[1], &song, &targets]);
    lab.step("song");
    let train = || {
        exercise::train_on_song(&lstm, start.clone().into(), song.clone(), targets.clone(), window)
    };
    let (actual, usage) = lab.measure::<f32>("trained", train)?;
    let budget = (12 * window + 24) * state_bytes;
    lab.expect_peak("on top of the model and the song", budget, usage.peak)?;
    lab.expect_values("the losses", &[loss], &[actual])?;
    lab.expect_values("the LSTM's gradients", &expected[0], &take_gradients(&lstm.parameters())?)?;
    lab.expect_values("the gradients of `start`", &expected[1], &take_gradients(&start)?)?;
    lab.expect_work(flops, usage)?;
    lab.expect_bytes("afterwards, on top of the model and the song", model_bytes, usage.kept)?;

    let weights = [lstm.parameters(), start.to_vec()].concat();
    lab.expect_added(&weights, &expected.concat(), train).map(drop)
}

/// The right gradients, with no regard for memory.
fn truncated_loss(
    lstm: &nn::Lstm,
    (mut h, mut c): (Tensor, Tensor),
    song: &Tensor,
    targets: &Tensor,
    window: usize,
) -> Result<f32> {
    let mut outputs = Vec::new();
    for step in 0..song.shape()[0] {
        (h, c) = lstm.step(song.clone().select(0, step as isize)?, (h, c))?;
        outputs.push(h.clone());
        if (step + 1) % window == 0 {
            (h, c) = (h.detach(), c.detach());
        }
    }
    let loss = Tensor::stack(&outputs, 0)?.mse_loss(targets)?;
    loss.backward()?;
    loss.item()
}
