use std::sync::atomic::{AtomicBool, Ordering};

use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use crate::exercises::overlap as exercise;

/// A cube with this side has an odd number of voxels above 2^24, which no `f32` can hold.
const SIDE: usize = 257;
/// That scan takes a second and is the same in every round, so one pass is enough.
static HAS_COUNTED_A_LARGE_SCAN: AtomicBool = AtomicBool::new(false);

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    // Equal parts leave no slice over of 40, and always some of 41 or 47.
    let slices = lab.count("slices", 41..=49, &[40, 41, 47]);
    let height = lab.size("height", 40..=44);
    let width = lab.size("width", 40..=44);
    let mask_bytes = lab.unit("mask", slices * height * width);
    lab.unit("mask as i64", slices * height * width * 8);

    let marked = Tensor::rand(&[slices, height, width], &device)?.lt(0.7)?;
    let truth = Tensor::rand(&[slices, height, width], &device)?.lt(0.6)?;
    let count = |mask: Tensor| -> Result<i64> { Ok(mask.sum()?.to_indices()?[0]) };
    let expected =
        [count(marked.clone().logical_and(&truth)?)?, count(marked.clone().logical_or(&truth)?)?];
    lab.read_only("the masks", [&marked, &truth]);
    lab.step("masks");

    let (counts, usage) =
        lab.measure::<[i64; 2]>("overlap", || exercise::overlap(&marked, &truth))?;
    lab.expect_peak("on top of the masks", 3 * mask_bytes, usage.peak)?;
    lab.expect_bytes("afterwards, on top of the masks", 0, usage.kept)?;
    // The right counts are not shown, since the code could simply return them.
    lab.require(counts == expected, format!("The counts {counts:?} are not the exact ones."))?;
    // Enough to read three counts for each row, and far too little to read the voxels.
    lab.expect_on_device(3 * slices * height, usage)?;

    if !HAS_COUNTED_A_LARGE_SCAN.load(Ordering::Relaxed) {
        check_a_large_scan(lab, &device)?;
        HAS_COUNTED_A_LARGE_SCAN.store(true, Ordering::Relaxed);
    }
    Ok(())
}

fn check_a_large_scan(lab: &Lab, device: &Device) -> Verdict {
    let full = Tensor::full(&[SIDE; 3], 1.0, DType::Bool, device)?;
    let (counts, usage) =
        lab.measure::<[i64; 2]>("large scan", || exercise::overlap(&full, &full))?;
    lab.expect_on_device(3 * SIDE * SIDE, usage)?;
    lab.require(
        counts == [full.numel() as i64; 2],
        format!(
            "For a scan of {SIDE} × {SIDE} × {SIDE} voxels, the counts {counts:?} are not the exact \
             ones. Was a count rounded, or did it overflow?"
        ),
    )
}
