use vramlings_engine::prelude::*;
use vramlings_harness::{Failure, Lab, Verdict, predicted};

use super::tensor_of;
use crate::exercises::driver_calls as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device_with(|card| card.backend(Backend::Dry))?;
    let every = lab.count("every", 2..=5, &[1]);
    let steps = every * lab.count("steps / every", 2..=5, &[3, 0, 1]);
    let layers = lab.size_or_hidden("layers", 3..=9, 10..=20, 1);

    let _bias = Tensor::zeros(&[256], &device)?;
    lab.step("bias");
    let mut measured = 0;
    for step in 1..=steps {
        let ((), usage) = lab.measure(format!("step {step}"), || {
            let activations = (0..layers).map(|_| tensor_of(12, &device));
            drop((activations.collect::<Result<Vec<_>>>()?, Tensor::zeros(&[], &device)?));
            if step % every == 0 { device.empty_cache() } else { Ok(()) }
        })?;
        measured += usage.driver_calls;
    }

    let predicted = predicted!(exercise::driver_calls(steps, every, layers));
    if predicted == measured {
        return Ok(());
    }
    let side = if predicted > measured { "high" } else { "low" };
    Err(Failure::new(format!("The prediction of the driver calls is too {side}."))
        .row("measured", format!("{measured} calls"))
        .row("predicted", format!("{predicted} calls")))
}
