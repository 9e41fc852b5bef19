//! One check for each exercise. They run against every answer, right or wrong.

vramlings_harness::exercises![pass_bytes, uncertainty, average_error, stored_noise, two_totals];

use vramlings_engine::RngState;
use vramlings_engine::prelude::*;
use vramlings_harness::fixtures::with_dropout;
use vramlings_harness::{Lab, Verdict, take_gradients};

fn expect_rng_state(lab: &Lab, end: RngState, device: &Device) -> Verdict {
    lab.require(device.rng_state() == end, "The random number generator is not left as the starter leaves it, so the next step would draw other numbers, or some of this step's again.")
}
