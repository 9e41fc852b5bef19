use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::rank_bytes as exercise;
use crate::group::Group;
use crate::rank::{Rank, Strategy};

/// Every shard is then a multiple of 512 bytes, and the bucket is under 1 MiB, so nothing is rounded.
const WIDTH: usize = 96;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device_with(|builder| builder.backend(Backend::Dry))?;
    let ranks = lab.size_in_steps("ranks", 2..=8, 2);
    let frozen_layers = lab.size_or_hidden("frozen layers", 1..=16, 17..=40, 1);
    let trained_layers = lab.size_in_steps("trained layers", ranks..=24, ranks);
    let layer_bytes = lab.unit("weight matrix", WIDTH * WIDTH * 4);
    let (frozen, trained) = (frozen_layers * layer_bytes, trained_layers * layer_bytes);

    let x = Tensor::empty(&[2, WIDTH], DType::F32, &device)?;
    let predictions = [
        ("DDP", Strategy::Ddp, predicted!(exercise::ddp_bytes(frozen, trained, ranks))),
        (
            "DDP with sharded state",
            Strategy::ShardState,
            predicted!(exercise::sharded_state_bytes(frozen, trained, ranks)),
        ),
        ("FSDP", Strategy::ShardWeights, predicted!(exercise::fsdp_bytes(frozen, trained, ranks))),
    ];
    for (name, strategy, predicted) in predictions {
        let (_rank, usage) = lab.measure(name, || {
            let mut weights = Vec::new();
            for layer in 0..frozen_layers + trained_layers {
                weights.push(Tensor::empty(&[WIDTH, WIDTH], DType::F32, &device)?);
                weights[layer].set_requires_grad(layer >= frozen_layers)?;
            }
            let mut rank = Rank::new(strategy, &Group::fake(ranks), weights)?;
            rank.backward(rank.loss(x.clone())?)?;
            rank.update()?;
            Ok(rank)
        })?;
        lab.expect_prediction(&format!("a rank's bytes under {name}"), predicted, usage.kept)?;
    }
    Ok(())
}
