use vramlings_harness::{Lab, Verdict};

use super::{Job, Plain, all_on, expect_on_rank, read_all, shards_of};
use crate::exercises::clip_shards as exercise;

const LAYERS: usize = 4;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let ranks = lab.size("ranks", 3..=4);
    let rows = lab.size("rows of a shard", 24..=32);
    let columns = lab.size("columns", 56..=72);
    let shard_bytes = lab.unit("shard", rows * columns * 4);

    // Later rows are larger, so that no rank can tell the norm from its own shards.
    let mut gradients = Vec::new();
    for layer in 1..=LAYERS {
        let mut gradient = Plain::random(&[ranks * rows, columns], layer as f32, &device)?;
        for (rank, shard) in gradient.values.chunks_mut(rows * columns).enumerate() {
            shard.iter_mut().for_each(|value| *value *= (rank + 1) as f32);
        }
        gradients.push(gradient);
    }
    let squares = gradients.iter().flat_map(|each| &each.values).map(|&x| f64::from(x * x));
    let norm = squares.sum::<f64>().sqrt() as f32;

    for share in [lab.size("percent of the norm allowed", 20..=80) as f32 / 100.0, 1.5] {
        let job = Job::<f32> {
            prepare: &|group, device| all_on(device, &shards_of(&gradients, group.rank(), ranks)),
            run: &|group, _, shards| exercise::clip(shards, share * norm, group),
            read: &|shards, &norm| {
                Ok([vec![Plain { shape: Vec::new(), values: vec![norm] }], read_all(shards)?]
                    .concat())
            },
        };
        let outcome = job.run_on(ranks, lab, &device)?;
        lab.expect_peak("on top of the shards", 2 * shard_bytes, outcome.usage.peak)?;
        lab.expect_bytes("afterwards, on top of the shards", 0, outcome.usage.kept)?;
        for (rank, result) in outcome.results.iter().enumerate() {
            lab.expect_values("the norms", &[norm], &result[0].values)?;
            let mut expected = shards_of(&gradients, rank, ranks);
            let values = expected.iter_mut().flat_map(|shard| &mut shard.values);
            values.for_each(|value| *value *= share.min(1.0));
            expect_on_rank(lab, rank, "the clipped gradients", &expected, &result[1..])?;
        }
    }
    Ok(())
}
