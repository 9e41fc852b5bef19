use std::cell::Cell;

use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use super::weight_values;
use crate::exercises::rehearsal as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.promise(State::Frozen);
    lab.promise(State::Gradients);
    let device = lab.device()?;
    let batch = lab.size("batch", 50..=70);
    let features = lab.size("features", 40..=48);

    let mut model = nn::Sequential::new();
    for _ in 0..6 {
        model = model.then(nn::Linear::new(features, features, &device)?).then(nn::Tanh);
    }
    let calls = Cell::new(0);
    let train_step = |optimizer: &mut optim::Adam| {
        calls.set(calls.get() + 1);
        let x = Tensor::randn(&[batch, features], &device)?;
        let loss = model.forward(x.clone())?.mse_loss(x)?;
        optimizer.zero_grad();
        loss.backward()?;
        optimizer.step()
    };
    let real_run = device.watch();
    let mut optimizer = optim::Adam::new(model.parameters(), 0.001)?;
    (0..5).try_for_each(|_| train_step(&mut optimizer))?;
    let needed = real_run.peak_allocated();
    drop(optimizer);
    model.zero_grad();
    calls.set(0);
    // The weights are compared below, so that a wrong figure is told first.
    let weights = weight_values(&model)?;
    lab.may_change(model.parameters());
    lab.step("model");

    // Once as the first thing in a process, and once after a larger job.
    device.reset_peak_memory_stats();
    for label in ["rehearsal", "rehearsal after another job"] {
        let (answer, usage) =
            lab.measure::<usize>(label, || exercise::rehearse(&model, &device, train_step))?;
        lab.expect_prediction(&format!("the peak, by the {label},"), answer, needed)?;
        lab.require(calls.take() <= 3, "The rehearsal took more than three steps.")?;
        lab.expect_bytes("after the rehearsal, on top of the model", 0, usage.kept)?;
        lab.require(weight_values(&model)? == weights, "The rehearsal changed the weights.")?;
        drop(Tensor::empty(&[2 * needed], DType::U8, &device)?);
    }
    Ok(())
}
