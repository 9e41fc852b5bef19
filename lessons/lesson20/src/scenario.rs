//! Training on eight GPUs, as one of them sees it.

use vramlings_engine::Card;
use vramlings_engine::prelude::*;
use vramlings_harness::{Program, Trace};

use crate::group::Group;
use crate::rank::{Rank, Strategy};

pub const PROGRAMS: &[Program] = &[
    Program::new("one_gpu", "train on one small card", one_gpu).on(Card::A100),
    Program::new("broken", "DDP on eight small cards", broken).on(Card::A100),
    Program::new("ddp", "DDP on eight large cards", ddp).on(Card::A100),
    Program::new("shard_state", "shard the optimizer's state", shard_state).on(Card::A100),
    Program::new("shard_gradients", "shard the gradients too", shard_gradients).on(Card::A100),
    Program::new("fixed", "shard the weights too, on eight small cards", fixed).on(Card::A100),
    Program::new("more_gpus", "what more GPUs shrink, and what not", more_gpus).on(Card::A100),
];

const SMALL_CARD: usize = 768 * MIB;
const LARGE_CARD: usize = 4 * GIB;
const RANKS: usize = 8;

/// The `dry` backend counts the bytes, and skips the arithmetic.
fn open(trace: &Trace, capacity: usize) -> Result<Device> {
    trace.device_with(|builder| builder.backend(Backend::Dry).capacity(capacity))
}

// ANCHOR: setup
/// Eight layers of 16 MiB each, which is 128 MiB of weights. A `tanh` follows each layer.
fn new_weights(device: &Device) -> Result<Vec<Tensor>> {
    let layers = (0..8).map(|_| nn::Linear::without_bias(2048, 2048, device));
    layers.map(|layer| Ok(layer?.weight.get().named("weights"))).collect()
}

fn train(trace: &Trace, device: &Device, strategy: Strategy, ranks: usize) -> Result<()> {
    let mut rank = Rank::new(strategy, &Group::fake(ranks), new_weights(device)?)?;
    let x = Tensor::randn(&[128, 2048], device)?; // 1 MiB, as is each activation
    trace.step("model");
    for number in 1..=2 {
        let loss = rank.loss(x.clone())?;
        trace.step(format!("forward {number}"));
        rank.backward(loss)?;
        trace.step(format!("backward {number}"));
        rank.update()?; // a step of AdamW
        rank.zero_grad();
        trace.step(format!("update {number}"));
    }
    Ok(())
}
// ANCHOR_END: setup

fn one_gpu(trace: &Trace) -> Result<()> {
    train(trace, &open(trace, SMALL_CARD)?, Strategy::OneGpu, 1)
}

fn broken(trace: &Trace) -> Result<()> {
    train(trace, &open(trace, SMALL_CARD)?, Strategy::Ddp, RANKS)
}

fn ddp(trace: &Trace) -> Result<()> {
    train(trace, &open(trace, LARGE_CARD)?, Strategy::Ddp, RANKS)
}

fn shard_state(trace: &Trace) -> Result<()> {
    train(trace, &open(trace, LARGE_CARD)?, Strategy::ShardState, RANKS)
}

fn shard_gradients(trace: &Trace) -> Result<()> {
    train(trace, &open(trace, LARGE_CARD)?, Strategy::ShardGradients, RANKS)
}

fn fixed(trace: &Trace) -> Result<()> {
    train(trace, &open(trace, SMALL_CARD)?, Strategy::ShardWeights, RANKS)
}

fn more_gpus(trace: &Trace) -> Result<()> {
    for ranks in [2, 8, 32] {
        let (device, group) = (open(trace, LARGE_CARD)?, Group::fake(ranks));
        let mut rank = Rank::new(Strategy::ShardWeights, &group, new_weights(&device)?)?;
        let x = Tensor::randn(&[128, 2048], &device)?;
        rank.backward(rank.loss(x.clone())?)?;
        rank.update()?;
        rank.zero_grad();
        trace.step(format!("{ranks} GPUs, at rest"));
        let loss = rank.loss(Tensor::randn(&[4096, 2048], &device)?)?;
        trace.step(format!("{ranks} GPUs, large batch"));
        drop(loss);
    }
    Ok(())
}
