use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::{
    embed_all, expect_at_most, expect_rng_state, host_batches, noisy_loss, take_gradients,
    with_dropout,
};
use crate::exercises::skipped_batches as exercise;

const BATCHES: usize = 8;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size("batch", 96..=128);
    let hidden = lab.size("hidden", 160..=224);
    let early = lab.count("one mined batch", 1..=3, &[0, 0, BATCHES - 2]);
    let late = lab.count("the other", 4..=BATCHES - 2, &[1, BATCHES - 1, BATCHES - 1]);
    let hidden_bytes = lab.unit("hidden activation", batch * hidden * 4);
    let model = with_dropout([8, hidden, 4], &device)?;
    let batches = host_batches(&[batch; BATCHES], 8, &device)?;
    // The first rows of one batch and the last of the other, so no one row tells what to skip.
    let starts = [early * batch, (late + 1) * batch - 8];
    let rows: Vec<i64> = starts.iter().flat_map(|&row| row as i64..row as i64 + 8).collect();
    let loss_fn = |all: Tensor| {
        noisy_loss(all.index_select(0, &Tensor::from_indices(&rows, &[16], &device)?)?)
    };

    let (start, watch) = (device.rng_state(), device.watch());
    let all = embed_all(&model, &batches, &device)?;
    let forward = watch.flops();
    loss_fn(all)?.backward()?;
    let (end, both_ways) = (device.rng_state(), watch.flops());
    let expected = take_gradients(&model.parameters())?;
    device.set_rng_state(start);

    lab.read_only("a batch", &batches);
    let weight_bytes = lab.step("model");
    let ((), usage) =
        lab.measure("trained", || exercise::train_on_mined(&model, &batches, loss_fn, &device))?;
    lab.expect_peak("on top of the model", 6 * hidden_bytes, usage.peak)?;
    lab.expect_values("the gradients", &expected, &take_gradients(&model.parameters())?)?;
    lab.expect_work(forward, usage)?;
    // The embeddings' gradient may be searched for zeros on the host.
    lab.expect_on_device(3 * BATCHES * batch * 4, usage)?;
    let rule = "A batch whose gradient is zero should get one forward, and no backward.";
    expect_at_most(lab, forward + both_ways * 2 / BATCHES as u64, usage, rule)?;
    expect_rng_state(lab, end, &device)?;
    lab.expect_bytes("afterwards, on top of the model", weight_bytes, usage.kept)
}
