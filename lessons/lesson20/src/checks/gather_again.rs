use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::{Job, Plain, all_on, expect_on_rank, read_all, shards_of};
use crate::exercises::gather_again as exercise;

const BLOCKS: usize = 6;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let ranks = lab.size("ranks", 2..=3);
    let batch = lab.size("batch", 2..=3);
    let width = lab.size_in_steps("width", 30..=42, 6);
    let matrix_bytes = lab.unit("whole matrix", 2 * width * width * 4);

    let shapes = [[2 * width, width], [width, 2 * width]].repeat(BLOCKS);
    let weights = shapes.iter().map(|shape| Plain::random(shape, 0.1, &device));
    let weights = weights.collect::<Result<Vec<_>>>()?;
    let batches = (0..ranks).map(|_| Plain::random(&[batch, width], 1.0, &device));
    let batches = batches.collect::<Result<Vec<_>>>()?;

    // One device with all the weights goes through every rank's batch, and the gradients add up.
    let whole = all_on(&device, &weights)?;
    whole.iter().try_for_each(|weight| weight.set_requires_grad(true))?;
    let (mut outputs, watch) = (Vec::new(), device.watch());
    for batch in &batches {
        let mut x = batch.on(&device)?;
        for pair in whole.chunks(2) {
            x = x.clone().linear(&pair[0], None)?.gelu()?.linear(&pair[1], None)?.add(x)?;
        }
        outputs.push(Plain::of(&x)?);
        x.pow(2.0)?.sum()?.backward()?;
    }
    let (flops, gradients) = (watch.flops() / ranks as u64, gradients_of(&whole)?);
    drop(whole);

    let job = Job::<Tensor> {
        prepare: &|group, device| {
            let mut arguments = all_on(device, &shards_of(&weights, group.rank(), ranks))?;
            // The gradients are there from the start, so the peak does not depend on when each comes.
            for shard in &arguments {
                shard.set_requires_grad(true)?;
                shard.backward_with(BackwardOptions::new().gradient(shard.zeros_like()?))?;
            }
            arguments.push(batches[group.rank()].on(device)?);
            Ok(arguments)
        },
        run: &|group, _, arguments| {
            let block = |pair: &[Tensor]| exercise::Block {
                widen: pair[0].clone(),
                narrow: pair[1].clone(),
            };
            let blocks: Vec<exercise::Block> = arguments.chunks_exact(2).map(block).collect();
            let output: Tensor = exercise::forward(&blocks, arguments[2 * BLOCKS].clone(), group)?;
            output.clone().pow(2.0)?.sum()?.backward()?;
            Ok(output.detach())
        },
        read: &|arguments, output| {
            Ok([vec![Plain::of(output)?], gradients_of(arguments)?, read_all(arguments)?].concat())
        },
        works_in_place: false,
    };
    let outcome = job.run_on(ranks, lab, &device)?;
    lab.expect_peak("of forward and backward", 6 * matrix_bytes, outcome.usage.peak)?;
    for (rank, result) in outcome.results.iter().enumerate() {
        let (output, rest) = result.split_at(1);
        let (own_gradients, arguments) = rest.split_at(rest.len() - 2 * BLOCKS - 1);
        expect_on_rank(
            lab,
            Lab::expect_values,
            rank,
            "the outputs",
            &outputs[rank..=rank],
            output,
        )?;
        let expected = shards_of(&gradients, rank, ranks);
        expect_on_rank(lab, Lab::expect_values, rank, "the gradients", &expected, own_gradients)?;
        let given = [shards_of(&weights, rank, ranks), vec![batches[rank].clone()]].concat();
        expect_on_rank(lab, Lab::expect_exactly, rank, "the caller's tensors", &given, arguments)?;
    }
    lab.expect_work(flops, outcome.usage)
}

fn gradients_of(weights: &[Tensor]) -> Result<Vec<Plain>> {
    read_all(&weights.iter().filter_map(Tensor::grad).collect::<Vec<_>>())
}
