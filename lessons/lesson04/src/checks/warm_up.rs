use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::take_gradients;
use crate::exercises::warm_up as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    // The long one shows a peak that grows with the history.
    let steps = lab.count("history", 40..=50, &[200, 1]);
    let batch = lab.size("batch", 96..=128);
    let inputs = lab.size("inputs", 4..=8);
    let hidden = lab.size("hidden", 12..=20);
    let state_bytes = lab.unit("state-sized tensor", batch * hidden * 4);
    let lstm = nn::Lstm::new(inputs, hidden, &device)?;
    let weight_bytes = lab.step("model");
    let history = Tensor::randn(&[steps, batch, inputs], &device)?;
    let recent = Tensor::randn(&[3, batch, inputs], &device)?;
    let targets = Tensor::rand(&[3, batch, hidden], &device)?;

    let watch = device.watch();
    let state = no_grad(|| lstm.forward(history.clone(), lstm.zero_state(batch)?))?.1;
    let loss = lstm.forward(recent.clone(), state)?.0.mse_loss(&targets)?;
    loss.backward()?;
    drop(loss);
    let (flops, expected) = (watch.flops(), take_gradients(&lstm.parameters())?);

    lab.read_only("the record", [&history, &recent, &targets]);
    lab.step("record");
    let ((), usage) = lab.measure("trained", || {
        exercise::train_on_recent(&lstm, history.clone(), recent.clone(), targets.clone())
    })?;
    lab.expect_values("the gradients", &expected, &take_gradients(&lstm.parameters())?)?;
    lab.expect_work(flops, usage)?;
    lab.expect_peak("on top of the model and the record", 48 * state_bytes, usage.peak)?;
    lab.expect_bytes("afterwards, on top of the model and the record", weight_bytes, usage.kept)
}
