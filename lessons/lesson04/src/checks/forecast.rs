use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use crate::exercises::forecast as exercise;

const HOURS: usize = 6;

pub fn check(lab: &Lab) -> Verdict {
    lab.expect_from_any(State::GradMode);
    let device = lab.device()?;
    let stations = lab.size("stations", 40..=80);
    let readings = lab.size("readings", 6..=12);
    let hidden = lab.size("hidden", 24..=40);
    lab.unit("state-sized tensor", stations * hidden * 4);
    lab.unit("forecast", stations * readings * 4);
    let lstm = nn::Lstm::new(readings, hidden, &device)?;
    let head = nn::Linear::new(hidden, readings, &device)?;
    let latest = Tensor::randn(&[stations, readings], &device)?;

    let watch = device.watch();
    let expected = no_grad(|| {
        let (mut state, mut latest) = (lstm.zero_state(stations)?, latest.clone());
        let mut forecasts = Vec::new();
        for _ in 0..HOURS {
            state = lstm.step(latest, state)?;
            latest = head.forward(state.0.clone())?;
            forecasts.push(latest.to_vec()?);
        }
        Ok(forecasts)
    })?;
    let flops = watch.flops() / HOURS as u64;

    let mut model = exercise::Forecaster { state: lstm.zero_state(stations)?, lstm, head, latest };
    // These are the model's own, so it may update them in place.
    lab.may_change([&model.state.0, &model.state.1, &model.latest]);
    let at_rest = lab.step("model, state and weather");
    let mut allocated = Vec::new();
    for (hour, expected) in (1..).zip(expected) {
        let (forecast, usage) =
            lab.measure::<Vec<f32>>(format!("hour {hour}"), || model.next_hour())?;
        lab.expect_values("the forecasts", &expected, &forecast)?;
        lab.expect_work(flops, usage)?;
        lab.expect_on_device(expected.len(), usage)?;
        allocated.push(device.memory_allocated());
    }
    lab.expect_growth("hour", 0, &allocated)?;
    lab.expect_bytes("between hours", at_rest, allocated[0])
}
