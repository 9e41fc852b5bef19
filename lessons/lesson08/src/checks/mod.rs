//! One check for each exercise. They run against every answer, right or wrong.

vramlings_harness::exercises![
    cache_bytes,
    one_shot_loader,
    skipped_batches,
    last_batch,
    two_towers
];

use vramlings_engine::RngState;
use vramlings_engine::prelude::*;
use vramlings_harness::fixtures::with_dropout;
use vramlings_harness::{Lab, Usage, Verdict, take_gradients};

fn expect_rng_state(lab: &Lab, end: RngState, device: &Device) -> Verdict {
    lab.require(device.rng_state() == end, "The random number generator is not left as one run of each batch and of the loss leaves it, so the next step would draw other numbers, or some of this step's again.")
}

/// Random batches of these sizes, each about a centre of its own, as batches of real data are.
fn host_batches(sizes: &[usize], inputs: usize, device: &Device) -> Result<Vec<Tensor>> {
    let batch = |&size: &usize| {
        Tensor::randn(&[size, inputs], device)?.add(Tensor::randn(&[inputs], device)?)?.cpu()
    };
    sizes.iter().map(batch).collect()
}

fn embed_all(model: &dyn Layer, batches: &[Tensor], device: &Device) -> Result<Tensor> {
    let embed = |batch: &Tensor| model.forward(batch.clone().to(device)?);
    Tensor::cat(&batches.iter().map(embed).collect::<Result<Vec<_>>>()?, 0)
}

/// Rewards a large variance over all the rows, so each row's gradient depends on every other row.
fn spread_loss(embeddings: Tensor) -> Result<Tensor> {
    let mean = embeddings.clone().mean_dim(0, true)?;
    embeddings.sub(mean)?.pow(2.0)?.mean_dim(0, false)?.log()?.mean()?.neg()
}

/// [`spread_loss`] behind a dropout. A replay must not rewind the generator to before its mask.
fn noisy_loss(embeddings: Tensor) -> Result<Tensor> {
    spread_loss(embeddings.dropout(0.1)?)
}

/// `rule` is the sentence that the extra arithmetic breaks.
fn expect_at_most(lab: &Lab, flops: u64, usage: Usage, rule: &str) -> Verdict {
    let extra = 100.0 * (usage.flops as f64 / flops as f64 - 1.0);
    lab.require(
        usage.flops <= flops,
        format!("The gradients are right, but took {extra:.0}% too much arithmetic. {rule}"),
    )
}
