use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::tensor_of;
use crate::exercises::token_cache as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let card = lab.size_in_steps("card MiB", 1600..=2000, 2);
    let context = lab.size_in_steps("context MiB", 300..=400, 2);
    let weights = lab.size_in_steps("weights MiB", 62..=90, 2);
    let activations = lab.size_in_steps("activations MiB", 100..=200, 2);
    let logits = lab.size_in_steps("logits MiB", 210..=290, 2);
    let headroom = lab.size_in_steps("headroom MiB", 0..=60, 2);
    lab.unit("segment of the logits", logits * MIB);
    lab.unit("headroom", headroom * MIB);
    let device = lab.device_with(|builder| {
        builder.backend(Backend::Dry).capacity(card * MIB).context_overhead(context * MIB)
    })?;

    let _weights = tensor_of(weights, &device)?;
    lab.step("weights");
    let mut table = None;
    let warm_up = || {
        drop(tensor_of(activations, &device)?);
        table = Some(tensor_of(12, &device)?);
        let logits = tensor_of(logits, &device)?;
        lab.step("warm-up");
        Ok(logits)
    };
    let (cache, _) =
        lab.measure::<Tensor>("cache", || exercise::token_cache(warm_up, headroom * MIB, &device))?;
    lab.require(table.is_some(), "The model was not warmed up.")?;
    lab.require(cache.device() == &device, "The cache is not on the device.")?;
    // The table lies in the activations' segment, so that one cannot go back.
    let room = card - context - weights - activations - headroom;
    lab.expect_bytes("for the token cache", room * MIB, cache.storage_bytes())?;
    lab.require(
        device.mem_get_info().0 >= headroom * MIB,
        "The cache has the right size, but the driver does not see the headroom as free.",
    )
}
