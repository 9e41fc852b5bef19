use vramlings_engine::prelude::*;
use vramlings_harness::{Failure, Lab, Verdict};

use super::{dry_card, tensor_of};
use crate::exercises::split_limit as exercise;

const EPOCHS: usize = 3;

pub fn check(lab: &Lab) -> Verdict {
    lab.also_on_hidden_shapes();
    let workspace = lab.size_in_steps("workspace", 200..=240, 2);
    let activation = lab.size_in_steps("activation", 80..=136, 4);
    let snapshot = lab.size_in_steps("snapshot", 12..=20, 2);
    // No one limit suits all three jobs, and the last leaves little room for a margin.
    run_job(lab, [workspace, activation, snapshot])?;
    run_job(lab, [4 * workspace, 4 * activation, 4 * snapshot])?;
    run_job(lab, [3 * activation + snapshot, 3 * activation, snapshot])
}

fn run_job(lab: &Lab, [workspace, activation, snapshot]: [usize; 3]) -> Verdict {
    // The job's own card can be opened only once the limit is known.
    lab.device()?;
    let (limit, _) = lab.measure::<usize>("the choice", || {
        Ok(exercise::max_split_size_mb(workspace, activation, snapshot))
    })?;
    let shown = if limit == usize::MAX { "usize::MAX".to_string() } else { limit.to_string() };
    let choice = format!("max_split_size_mb({workspace}, {activation}, {snapshot}) = {shown}");
    let failure = |headline: &str| Failure::new(headline).row("choice", &choice);
    if limit < 20 {
        return Err(failure("The allocator takes no limit under 20."));
    }
    let card = workspace + activation + EPOCHS * snapshot;
    let device = dry_card(lab, card, &format!("max_split_size_mb:{limit}"))?;

    let mut snapshots = Vec::new();
    for epoch in 1..=EPOCHS {
        let mut run_epoch = || {
            drop(tensor_of(workspace, &device)?);
            let long_batch = tensor_of(activation, &device)?;
            snapshots.push(tensor_of(snapshot, &device)?);
            drop(long_batch);
            drop([tensor_of(activation / 2, &device)?, tensor_of(activation / 2, &device)?]);
            Ok(())
        };
        run_epoch().map_err(|error: Error| {
            failure(&format!("The job fails in epoch {epoch}.")).row("cause", error.message())
        })?;
        lab.step(format!("epoch {epoch}"));
    }
    match device.memory_stats().driver_frees {
        0 => Ok(()),
        frees => Err(failure("The job runs, but keeps going back to the driver.")
            .row("expected", "no segment given back")
            .row("actual", format!("{frees} given back"))),
    }
}
