use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use super::tensor_of;
use crate::exercises::driver_reading as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let context = lab.size_or_hidden("context", 300..=500, 502..=900, 2);
    let weights = lab.size_in_steps("weights", 50..=90, 2);
    let scratch = lab.size_in_steps("scratch", 100..=200, 2);
    let result = lab.size_in_steps("result", 10..=40, 2);
    let batch = lab.size_in_steps("batch", 210..=290, 2);
    let device =
        lab.device_with(|card| card.backend(Backend::Dry).context_overhead(context * MIB))?;

    let _weights = tensor_of(weights, &device)?;
    lab.step("weights");
    drop(tensor_of(scratch, &device)?);
    lab.step("scratch comes and goes");
    let _result = tensor_of(result, &device)?;
    lab.step("result");
    let last_batch = tensor_of(batch, &device)?;
    let _loss = Tensor::zeros(&[], &device)?;
    lab.step("batch and loss");
    drop(last_batch);
    device.empty_cache()?;
    lab.step("drop the batch, empty_cache");

    let (free, total) = device.mem_get_info();
    let predicted = predicted!(exercise::driver_reading(context, weights, scratch, result, batch));
    lab.expect_prediction("the driver's reading", predicted.saturating_mul(MIB), total - free)
}
