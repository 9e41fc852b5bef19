//! One check for each exercise. They run against every answer, right or wrong.

vramlings_harness::exercises![step_bytes, stacked, forecast, warm_up, whole_song];

use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, take_gradients};

/// Calls the answer once more, from gradients of 1. It must add to them, not clear or scale them.
fn expect_added<T>(
    lab: &Lab,
    weights: &[Tensor],
    expected: &[f32],
    answer: impl FnOnce() -> Result<T>,
) -> Verdict {
    weights.iter().try_for_each(|weight| weight.clone().sum()?.backward())?;
    lab.measure("again, with gradients to add to", answer)?;
    let sums: Vec<f32> = expected.iter().map(|gradient| 1.0 + gradient).collect();
    lab.expect_values("the sums of the old and new gradients", &sums, &take_gradients(weights)?)
}
