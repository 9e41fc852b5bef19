use vramlings_engine::Bytes;
use vramlings_engine::prelude::*;
use vramlings_harness::{Failure, Lab, Verdict};

use super::dry_card;
use crate::exercises::padding as exercise;

const SHORTEST: usize = 512;
const LONGEST: usize = 4096;

pub fn check(lab: &Lab) -> Verdict {
    // So large that the allocator never has to give its cache back.
    let device = dry_card(lab, 80 * 1024, "")?;
    let token_bytes = lab.size_in_steps("KiB a token", 32..=64, 4) * KIB;
    let turn = lab.count("tokens a turn", 70..=110, &[1]);

    let (lengths, _) = lab.measure::<Vec<usize>>("every length", || {
        Ok((SHORTEST..=LONGEST).map(exercise::padded_length).collect())
    })?;
    let padded_length = |length: usize| lengths[length - SHORTEST];
    for length in SHORTEST..=LONGEST {
        let (padded, most) = (padded_length(length), LONGEST.min(2 * length));
        lab.require(
            (length..=most).contains(&padded),
            format!("A request of {length} tokens runs at {padded}, not at {length} to {most}."),
        )?;
    }

    let watch = device.watch();
    for length in (SHORTEST..LONGEST).step_by(turn).chain([LONGEST]) {
        let _tensor = Tensor::empty(&[padded_length(length), token_bytes], DType::U8, &device)?;
        lab.step(format!("{length} tokens"));
    }
    let (budget, reserved) = (5 * LONGEST * token_bytes, watch.peak_reserved());
    if reserved <= budget {
        return Ok(());
    }
    Err(Failure::new("Too much is reserved by the end of the conversation.")
        .row("budget", Bytes(budget).to_string())
        .row("actual", Bytes(reserved).to_string())
        .row("segments", device.memory_stats().driver_allocations.to_string()))
}
