use vramlings_engine::prelude::*;
use vramlings_harness::{Failure, Lab, State, Verdict};

use super::expect_reserved;
use crate::exercises::burst as exercise;

const REQUESTS: usize = 8;
const MAX_CALLS: usize = 4;

pub fn check(lab: &Lab) -> Verdict {
    lab.expect_from_any(State::GradMode);
    let device = lab.device()?;
    // A hidden activation is just over 1 MiB, so it needs a segment of the large pool.
    let rows = lab.size("rows", 600..=640);
    let hidden = lab.size("hidden", 448..=480);
    let model = nn::Sequential::new()
        .then(nn::Linear::new(4, hidden, &device)?)
        .then(nn::Relu)
        .then(nn::Linear::new(hidden, 2, &device)?);

    let load = || Tensor::rand(&[rows, 4], &device);
    let (start, watch) = (device.rng_state(), device.watch());
    let answer = |_| model.forward(load()?)?.to_vec();
    let expected = (0..REQUESTS).map(answer).collect::<Result<Vec<_>>>()?;
    let flops = watch.flops();
    device.set_rng_state(start);
    device.empty_cache()?;

    lab.step("model");
    let idle = device.memory_reserved();
    let requests = (1..=REQUESTS).map(|index| {
        lab.step(format!("before request {index}"));
        load()
    });
    let (answers, usage) =
        lab.measure::<Vec<Vec<f32>>>("done", || exercise::serve(&model, requests, &device))?;
    lab.require(answers.len() == REQUESTS, "There must be one answer for each request.")?;
    lab.expect_values("the answers", &expected.concat(), &answers.concat())?;
    lab.expect_work(flops, usage)?;
    lab.expect_on_device(REQUESTS * expected[0].len(), usage)?;
    expect_reserved("after the burst", idle, device.memory_reserved())?;
    if usage.driver_calls <= MAX_CALLS {
        return Ok(());
    }
    Err(Failure::new("The driver is called too often in one burst.")
        .row("budget", format!("{MAX_CALLS} calls"))
        .row("actual", format!("{} calls", usage.driver_calls)))
}
