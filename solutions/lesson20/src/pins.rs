//! The figures of the chapter, and the claims that it makes about them.

use vramlings_engine::prelude::*;
use vramlings_pins::Pins;

use crate::group::Group;
use crate::rank::{Rank, Strategy};

const RECORDING: &str = include_str!("../../../lessons/lesson20/twin.a100.txt");

#[test]
fn the_scenario_agrees_with_the_book_and_with_pytorch() {
    let mut pins = Pins::run(&crate::LESSON, env!("CARGO_MANIFEST_DIR"));
    let (weights, batch, ranks) = (128 * MIB, MIB, 8);
    let shard = weights / ranks;
    for (program, at_rest, gradients) in [
        ("one_gpu", 3 * weights, weights),
        ("ddp", 4 * weights, weights),
        ("shard_state", 2 * weights + 2 * shard, weights),
        ("shard_gradients", 3 * shard, shard),
        ("fixed", 3 * shard, shard),
    ] {
        assert_eq!(pins.allocated(program, "update 2"), at_rest + batch, "{program}");
        assert_eq!(pins.allocated(program, "backward 2"), at_rest + gradients + batch, "{program}");
    }
    assert_eq!(pins.all_allocated("broken").len(), 3, "it fails in the first update");
    assert_eq!(pins.peak("one_gpu", "update 2"), 5 * weights + batch);
    assert!(!pins.table("broken").contains("fragmentation"));
    assert_eq!(pins.peak("ddp", "update 2"), 6 * weights + batch);

    let graph = pins.rise("one_gpu", "forward 2");
    assert_eq!(pins.rise("shard_gradients", "forward 2"), graph + weights);
    assert_eq!(pins.rise("fixed", "forward 2"), graph);
    for ranks in [2, 8, 32] {
        let at_rest = pins.allocated("more_gpus", &format!("{ranks} GPUs, at rest"));
        assert_eq!(at_rest, 3 * weights / ranks + batch);
        assert_eq!(pins.rise("more_gpus", &format!("{ranks} GPUs, large batch")), 288 * MIB + 512);
    }

    let options = &RECORDING[RECORDING.find("\nMiB ").expect("the twin compares options") + 1..];
    let row = |name: &str| -> Vec<usize> {
        let line = options.lines().find_map(|line| line.strip_prefix(&format!("{name}  ")));
        line.expect(name).split_whitespace().map(|figure| figure.parse().unwrap()).collect()
    };
    let [set_up, passes, update, at_rest] = [0, 1, 2, 3];
    let (copies, views) = (row("DDP"), row("DDP, gradients as views"));
    assert_eq!((views[update], views[at_rest]), (copies[update] - 128, copies[at_rest]));
    let (each, whole) = (row("FSDP, each block"), row("FSDP, only the whole model"));
    assert!(whole[passes] > whole[at_rest] + 2 * 128 && whole[at_rest] == each[at_rest]);
    assert!(each[set_up] >= 128 && row("FSDP, each block, from meta")[set_up] == 16);
    // PyTorch's peak is a few blocks above the lesson's, which has no buffers and fetches none early.
    let own_peak = pins.peak("fixed", "backward 2") / MIB;
    assert!((own_peak + 16..=own_peak + 3 * 16).contains(&each[passes]), "{own_peak}");

    pins.figure("options", options);
    pins.figure("own-peak", format!("{own_peak} MiB"));
    pins.figure("fsdp-peak", format!("{} MiB", each[passes]));
    for program in ["broken", "ddp", "shard_state", "shard_gradients", "fixed", "more_gpus"] {
        pins.compare_only_allocated(program);
    }
    pins.check();
}

#[test]
fn every_strategy_trains_as_one_gpu_does_with_all_the_batches() -> Result<()> {
    const RANKS: usize = 2;
    let train = |strategy, group: &Group| -> Result<Vec<f32>> {
        let device = Device::builder().backend(Backend::Sim).open()?;
        device.manual_seed(0);
        let weights = (0..3).map(|_| Tensor::randn(&[4, 4], &device)?.mul(0.5)?.requires_grad_());
        let mut rank = Rank::new(strategy, group, weights.collect::<Result<_>>()?)?;
        let is_sharded = rank.weights[0].shape()[0] < 4;
        let whole = |tensor: Tensor| match is_sharded {
            true => group.all_gather(&tensor)?.to_vec(),
            false => tensor.to_vec(),
        };
        let mut values = Vec::new();
        for _ in 0..2 {
            let mut batches = Tensor::randn(&[3 * RANKS, 4], &device)?.chunk(group.size(), 0)?;
            rank.backward(rank.loss(batches.remove(group.rank()))?)?;
            rank.update()?;
            for weight in &rank.weights {
                values.extend(whole(weight.grad().expect("every weight is trained"))?);
                values.extend(whole(weight.clone())?);
            }
            rank.zero_grad();
        }
        Ok(values)
    };
    let expected = train(Strategy::OneGpu, &Group::fake(1))?;
    for strategy in
        [Strategy::Ddp, Strategy::ShardState, Strategy::ShardGradients, Strategy::ShardWeights]
    {
        let run = |group: &Group| train(strategy, group);
        let (own, mut others) = Group::launch(RANKS, 0, run, run);
        for values in [own?, others.remove(0).unwrap()] {
            assert_eq!(values.len(), expected.len());
            assert!(
                values.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-5),
                "{strategy:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn ranks_that_disagree_get_an_error_and_do_not_wait() {
    let x = || Tensor::ones(&[2], &Device::cpu());
    let message = |other: &(dyn Fn(&Group) -> Result<()> + Sync)| {
        let (own, _) = Group::launch(2, 0, |group| group.all_reduce(&mut x()?), other);
        own.unwrap_err().message().to_string()
    };
    assert!(message(&|_| Ok(())).ends_with("but rank 1 had finished"));
    assert!(message(&|group| group.all_gather(&x()?).map(drop)).ends_with("all_gather with [2]"));
    assert!(message(&|group| group.broadcast(&mut x()?, 2)).ends_with("has no rank 2"));
}
