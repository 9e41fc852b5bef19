use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use super::tensor_of;
use crate::exercises::shortfall as exercise;

/// The MiB of a page of the large pool.
const PAGE: usize = 20;

pub fn check(lab: &Lab) -> Verdict {
    let context = lab.size_in_steps("context", 200..=400, PAGE);
    let passing = lab.size_or_hidden("passing tensor", 60..=120, 140..=240, PAGE);
    let lasting = lab.size_in_steps("lasting tensor", 20..=80, PAGE);
    let spare = lab.size_in_steps("spare", 20..=40, PAGE);
    let segment = 3 * (passing + lasting);
    let capacity = context + segment + spare;

    let open = |mib: usize, settings: &str| {
        let card = Device::builder().backend(Backend::Dry).allocator(settings);
        card.capacity(mib * MIB).context_overhead(context * MIB)
    };
    let leave_holes = |device: &Device| {
        drop(tensor_of(segment, device)?);
        let pair = |_| Ok((tensor_of(passing, device)?, tensor_of(lasting, device)?));
        let pairs = (0..3).map(pair).collect::<Result<Vec<_>>>()?;
        Ok::<Vec<Tensor>, Error>(pairs.into_iter().map(|(_passing, lasting)| lasting).collect())
    };

    for tried in [5 * passing, 2 * passing] {
        let device = lab.device_with(|_| open(capacity, ""))?;
        let _lasting = leave_holes(&device)?;
        let allocated = lab.step(format!("before asking for {tried} MiB")) / MIB;
        lab.require(tensor_of(tried, &device).is_err(), "The job should have run out of memory.")?;
        let free = device.mem_get_info().0 / MIB;
        let unallocated = device.memory_reserved() / MIB - allocated;

        let mut growth = 0;
        loop {
            let device = open(capacity + growth, "expandable_segments:True").open()?;
            let _lasting = leave_holes(&device)?;
            match tensor_of(tried, &device) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => growth += PAGE,
                outcome => break outcome.map(drop)?,
            }
        }
        let predicted =
            predicted!(exercise::shortfall(tried, capacity, free, allocated, unallocated));
        let call = format!("shortfall({tried}, {capacity}, {free}, {allocated}, {unallocated})");
        lab.expect_prediction(&call, predicted.saturating_mul(MIB), growth * MIB)?;
    }
    Ok(())
}
