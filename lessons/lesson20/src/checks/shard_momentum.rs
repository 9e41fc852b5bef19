use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::{Job, Plain, all_on, expect_on_rank, read_all};
use crate::exercises::shard_momentum as exercise;

/// A row then takes 512 bytes, so no shard needs rounding.
const COLUMNS: usize = 128;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let ranks = lab.count("ranks", 3..=4, &[3, 4, 1]);
    let steps = lab.count("steps", 3..=4, &[1]);
    let rows = [lab.size_in_steps("rows of the table", 24..=48, 12), ranks, 2 * ranks];
    let weight_bytes = lab.unit("copy of the weights", rows.iter().sum::<usize>() * COLUMNS * 4);

    let random = || -> Result<Vec<Plain>> {
        rows.iter().map(|&rows| Plain::random(&[rows, COLUMNS], 1.0, &device)).collect()
    };
    let weights = random()?;
    let gradients = (0..ranks * steps).map(|_| random()).collect::<Result<Vec<_>>>()?;
    let gradients_of = |step: usize, rank: usize| &gradients[step * ranks + rank];

    let mut expected = Vec::new();
    for (index, weight) in weights.iter().enumerate() {
        let mut weight = weight.on(&device)?;
        let mut velocity = weight.zeros_like()?;
        for step in 0..steps {
            velocity.mul_(0.9)?;
            for rank in 0..ranks {
                velocity.add_(gradients_of(step, rank)[index].on(&device)?.div(ranks as f32)?)?;
            }
            weight.sub_(velocity.clone().mul(0.1)?)?;
        }
        expected.push(Plain::of(&weight)?);
    }

    let job = Job::<exercise::Momentum> {
        prepare: &|_, device| all_on(device, &weights),
        run: &|group, device, weights| {
            let mut optimizer: exercise::Momentum = exercise::Momentum::new(weights, group)?;
            for step in 0..steps {
                let gradients = all_on(device, gradients_of(step, group.rank()))?;
                exercise::Momentum::step(&mut optimizer, weights, gradients, group)?;
            }
            Ok(optimizer)
        },
        read: &|weights, _| read_all(weights),
        works_in_place: true,
    };
    let outcome = job.run_on(ranks, lab, &device)?;
    let when = "between steps, on top of the weights";
    lab.expect_bytes(when, weight_bytes / ranks, outcome.usage.kept)?;
    for (rank, result) in outcome.results.iter().enumerate() {
        expect_on_rank(lab, Lab::expect_values, rank, "the weights", &expected, result)?;
    }
    Ok(())
}
