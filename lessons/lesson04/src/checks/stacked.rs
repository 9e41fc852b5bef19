use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::take_gradients;
use crate::exercises::stacked as exercise;

const WINDOWS: usize = 4;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size("batch", 40..=80);
    let inputs = lab.size("inputs", 6..=12);
    let hidden = lab.size("hidden", 16..=24);
    let steps = lab.count("steps", 2..=3, &[1]);
    let state_bytes = lab.unit("state-sized tensor", batch * hidden * 4);
    let lower = nn::Lstm::new(inputs, hidden, &device)?;
    let upper = nn::Lstm::new(hidden, hidden, &device)?;
    let weights = [lower.parameters(), upper.parameters()].concat();
    let weight_bytes = lab.step("layers");
    let load = || -> Result<(Tensor, Tensor)> {
        Ok((
            Tensor::randn(&[steps, batch, inputs], &device)?,
            Tensor::rand(&[steps, batch, hidden], &device)?,
        ))
    };

    let start = device.rng_state();
    let mut expected_losses = Vec::new();
    let mut states = [lower.zero_state(batch)?, upper.zero_state(batch)?];
    for _ in 0..WINDOWS {
        let (mut xs, targets) = load()?;
        for (layer, state) in [&lower, &upper].into_iter().zip(&mut states) {
            let (outputs, (h, c)) = layer.forward(xs, state.clone())?;
            (xs, *state) = (outputs, (h.detach(), c.detach()));
        }
        let loss = xs.mse_loss(targets)?;
        loss.backward()?;
        expected_losses.push(loss.item()?);
    }
    drop(states);
    let expected = [take_gradients(&lower.parameters())?, take_gradients(&upper.parameters())?];
    device.set_rng_state(start);

    let (lower_state, upper_state) = (lower.zero_state(batch)?, upper.zero_state(batch)?);
    // The states are the model's own, so it may update them in place.
    lab.may_change([&lower_state.0, &lower_state.1, &upper_state.0, &upper_state.1]);
    let mut model = exercise::Stacked { lower, upper, lower_state, upper_state };
    let (mut losses, mut readings) = (Vec::new(), Vec::new());
    for window in 1..=WINDOWS {
        let (xs, targets) = load()?;
        lab.read_only("the window", [&xs, &targets]);
        let (loss, _) =
            lab.measure::<f32>(format!("window {window}"), || model.train_on(xs, targets))?;
        losses.push(loss);
        readings.push(device.memory_allocated());
    }
    lab.expect_growth("window", 0, &readings)?;
    lab.expect_values("the losses", &expected_losses, &losses)?;
    lab.expect_values(
        "the lower layer's gradients",
        &expected[0],
        &take_gradients(&weights[..2])?,
    )?;
    lab.expect_values(
        "the upper layer's gradients",
        &expected[1],
        &take_gradients(&weights[2..])?,
    )?;
    lab.expect_bytes("between windows", 2 * weight_bytes + 4 * state_bytes, readings[0])
}
