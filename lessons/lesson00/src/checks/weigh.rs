use vramlings_engine::Bytes;
use vramlings_engine::prelude::*;
use vramlings_harness::{Failure, Lab, State, Verdict};

use crate::exercises::weigh as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.expect_from_any(State::GradMode);
    lab.also_on_hidden_shapes();
    let device = lab.device()?;
    let batch = lab.size("batch", 20..=60);
    let features = lab.size("features", 20..=60);
    let hidden = lab.size("hidden", 200..=300);

    // An earlier peak, higher than any of the model's.
    drop(Tensor::empty(&[MIB], DType::U8, &device)?);
    let model = nn::Sequential::new()
        .then(nn::Linear::new(features, hidden, &device)?)
        .then(nn::Relu)
        .then(nn::Linear::new(hidden, 3, &device)?);
    let forward = |table: &mut Option<Tensor>| {
        let positions = table.insert(Tensor::randn(&[features], &device)?);
        model.forward(Tensor::randn(&[batch, features], &device)?.add(&*positions)?)
    };
    lab.step("model");

    let (mut first_table, mut second_table) = (None, None);
    let ([held, peak], _) = lab.measure::<[usize; 2]>("weigh", || {
        let cost = exercise::weigh(&device, || forward(&mut first_table))?;
        Ok([cost.held, cost.peak])
    })?;
    let (output, running) =
        lab.measure::<Tensor>("forward again", || forward(&mut second_table))?;
    let with_output = device.memory_allocated();
    drop(output);
    expect_figure("held", with_output - lab.step("without the output"), held)?;
    expect_figure("peak", running.peak, peak)
}

fn expect_figure(field: &str, measured: usize, returned: usize) -> Verdict {
    if returned == measured {
        return Ok(());
    }
    let side = if returned > measured { "high" } else { "low" };
    Err(Failure::new(format!("The figure for `{field}` is too {side}."))
        .row("measured", Bytes(measured).to_string())
        .row("returned", Bytes(returned).to_string())
        .row("difference", Bytes(returned.abs_diff(measured)).to_string()))
}
