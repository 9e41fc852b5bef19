use vramlings_harness::{Lab, Verdict};

use super::{Compare, Job, Plain, all_on, expect_on_rank, read_all, shards_of};
use crate::exercises::clip_shards as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let ranks = lab.count("ranks", 3..=4, &[3, 4, 3, 1]);
    let layers = lab.count("layers", 4..=5, &[1]);
    let rows = lab.size("rows of a shard", 24..=32);
    let columns = lab.size("columns", 56..=72);
    let size = lab.count("size of the gradients", 1..=3, &[1, 1, 0]);
    let too_little = lab.count("percent of the norm allowed", 20..=80, &[0, 99]);
    let enough = lab.count("percent in a second call", 120..=180, &[101]);
    let shard_bytes = lab.unit("shard", rows * columns * 4);

    // Later rows are larger, so that no rank can tell the norm from its own shards.
    let mut gradients = Vec::new();
    for layer in 1..=layers {
        let mut gradient = Plain::random(&[ranks * rows, columns], (size * layer) as f32, &device)?;
        for (rank, shard) in gradient.values.chunks_mut(rows * columns).enumerate() {
            shard.iter_mut().for_each(|value| *value *= (rank + 1) as f32);
        }
        gradients.push(gradient);
    }
    let squares = gradients.iter().flat_map(|each| &each.values).map(|&x| f64::from(x * x));
    let norm = squares.sum::<f64>().sqrt() as f32;

    for percent in [too_little, enough] {
        let max_norm = percent as f32 / 100.0 * norm.max(1.0);
        let job = Job::<f32> {
            prepare: &|group, device| all_on(device, &shards_of(&gradients, group.rank(), ranks)),
            // The model has its own handles to the gradients, and sees only what is done in place.
            run: &|group, _, shards| exercise::clip(&mut shards.to_vec(), max_norm, group),
            read: &|shards, &norm| {
                Ok([vec![Plain { shape: Vec::new(), values: vec![norm] }], read_all(shards)?]
                    .concat())
            },
            works_in_place: true,
        };
        let outcome = job.run_on(ranks, lab, &device)?;
        lab.expect_peak("on top of the shards", 2 * shard_bytes, outcome.usage.peak)?;
        lab.expect_bytes("afterwards, on top of the shards", 0, outcome.usage.kept)?;
        for (rank, result) in outcome.results.iter().enumerate() {
            lab.expect_values("the norms", &[norm], &result[0].values)?;
            let mut expected = shards_of(&gradients, rank, ranks);
            let mut compare: Compare = Lab::expect_exactly;
            if norm > max_norm {
                let values = expected.iter_mut().flat_map(|shard| &mut shard.values);
                values.for_each(|value| *value *= max_norm / norm);
                compare = Lab::expect_values;
            }
            expect_on_rank(lab, compare, rank, "the clipped gradients", &expected, &result[1..])?;
        }
    }
    Ok(())
}
