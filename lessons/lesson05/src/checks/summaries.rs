use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::{expect_reserved, tensor_of};
use crate::exercises::summaries as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let analysis = lab.size_in_steps("analysis MiB", 40..=80, 2);
    let rows = lab.size("rows", 260..=300);

    drop(tensor_of(analysis, &device)?);
    lab.step("analysis");
    let summarize = |_| Tensor::rand(&[rows, 1024], &device);
    let summaries = (0..3).map(summarize).collect::<Result<Vec<_>>>()?;
    let originals = summaries.iter().cloned().map(Tensor::cpu).collect::<Result<Vec<_>>>()?;
    lab.step("summaries");

    let (summaries, usage) =
        lab.measure::<Vec<Tensor>>("make room", || exercise::make_room(summaries, &device))?;
    expect_reserved("for the summaries", 20 * MIB, device.memory_reserved())?;
    // They may wait on the host, even as plain numbers.
    lab.expect_on_device(3 * rows * 1024, usage)?;
    lab.require(summaries.len() == originals.len(), "There must be three summaries, as before.")?;
    for (summary, original) in summaries.iter().zip(originals) {
        lab.require(summary.device() == &device, "The summaries are not on the device.")?;
        lab.require(
            summary.shape() == original.shape() && summary.dtype() == original.dtype(),
            "The work has changed: the summaries have another shape or type.",
        )?;
        lab.expect_exactly("the summaries", &original.to_vec()?, &summary.to_vec()?)?;
    }
    Ok(())
}
