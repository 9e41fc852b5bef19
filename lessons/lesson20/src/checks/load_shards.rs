use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, rounded};

use super::{Job, Plain, all_on, expect_on_rank, read_all, shards_of};
use crate::exercises::load_shards as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let ranks = lab.count("ranks", 3..=4, &[1]);
    let width = lab.size_in_steps("width", 24..=48, 12);
    let shapes = [[2 * width, width], [width, 2 * width], [width, width]].repeat(2);
    let largest = lab.unit("largest weight", 2 * width * width * 4);
    let shard_bytes =
        shapes.iter().map(|[rows, columns]| rounded(rows / ranks * columns * 4)).sum();

    let file = shapes.iter().map(|shape| Plain::random(shape, 1.0, &device));
    let file = file.collect::<Result<Vec<_>>>()?;
    let job = Job::<Vec<Tensor>> {
        prepare: &|_, _| all_on(&Device::cpu(), &file),
        run: &|group, device, file| exercise::load_shards(file, group, device),
        read: &|file, shards| read_all(&[shards, file].concat()),
        works_in_place: false,
    };
    let outcome = job.run_on(ranks, lab, &device)?;
    lab.expect_at_most("after loading", shard_bytes, outcome.usage.kept)?;
    lab.expect_peak("while loading", shard_bytes + largest, outcome.usage.peak)?;
    let is_on_device = outcome.output.iter().all(|shard| shard.device() == &device);
    lab.require(is_on_device, "A shard is not on the rank's device.")?;
    for (rank, result) in outcome.results.iter().enumerate() {
        let (shards, file_now) = result.split_at(result.len() - file.len());
        expect_on_rank(
            lab,
            Lab::expect_exactly,
            rank,
            "the shards",
            &shards_of(&file, rank, ranks),
            shards,
        )?;
        expect_on_rank(lab, Lab::expect_exactly, rank, "the caller's weights", &file, file_now)?;
    }
    Ok(())
}
