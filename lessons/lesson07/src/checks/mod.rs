//! One check for each exercise. They run against every answer, right or wrong.

vramlings_harness::exercises![pass_bytes, uncertainty, average_error, stored_noise, two_totals];

use vramlings_engine::RngState;
use vramlings_engine::prelude::*;
use vramlings_harness::fixtures::with_dropout;
use vramlings_harness::{Lab, Usage, Verdict, take_gradients};

fn expect_rng_state(lab: &Lab, end: RngState, device: &Device) -> Verdict {
    lab.require(device.rng_state() == end, "The random number generator is not left as the starter leaves it, so the next step would draw other numbers, or some of this step's again.")
}

/// Calls the answer once more, from gradients of 1. It must add to them, not clear or scale them.
fn expect_added<T>(
    lab: &Lab,
    weights: &[Tensor],
    expected: &[f32],
    answer: impl FnOnce() -> Result<T>,
) -> Verdict<Usage> {
    weights.iter().try_for_each(|weight| weight.clone().sum()?.backward())?;
    let (_, usage) = lab.measure("again, with gradients to add to", answer)?;
    let sums: Vec<f32> = expected.iter().map(|gradient| 1.0 + gradient).collect();
    lab.expect_values("the sums of the old and new gradients", &sums, &take_gradients(weights)?)?;
    Ok(usage)
}
