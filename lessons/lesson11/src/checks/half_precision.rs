use vramlings_engine::prelude::*;
use vramlings_harness::{Failure, Lab, Verdict};

use super::{dry_card, tensor_of};
use crate::exercises::half_precision as exercise;

const LAYERS: usize = 4;
const SLACK_MIB: usize = 20;

pub fn check(lab: &Lab) -> Verdict {
    values_of_a_small_model(lab)?;
    room_beside_a_large_model(lab)
}

fn shapes(
    embedding_rows: usize,
    layer_rows: usize,
    layers: usize,
    width: usize,
) -> Vec<[usize; 2]> {
    [vec![[embedding_rows, width]], vec![[layer_rows, width]; layers]].concat()
}

fn values_of_a_small_model(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let shapes = shapes(100, 10, lab.count("small model's layers", 2..=6, &[1]), 16);
    let on_host = |shape: &[usize; 2]| Tensor::randn(shape, &device)?.cpu();
    let checkpoint = shapes.iter().map(on_host).collect::<Result<Vec<_>>>()?;
    let read = |index: usize| checkpoint[index].clone().to(&device);
    let (weights, usage) =
        lab.measure::<Vec<Tensor>>("a small model", || exercise::load(&shapes, read, &device))?;
    lab.require(weights.len() == shapes.len(), "There must be one weight for each shape.")?;
    for (index, weight) in weights.iter().enumerate() {
        let expected = read(index)?.to_dtype(DType::Bf16)?;
        lab.expect_tensor("the weights", &expected, weight)?;
        lab.expect_exactly("the weights", &expected.to_vec()?, &weight.to_vec()?)?;
    }
    // The host may do the converting.
    lab.expect_on_device(checkpoint.iter().map(Tensor::numel).sum(), usage)
}

fn room_beside_a_large_model(lab: &Lab) -> Verdict {
    let embedding = lab.size_in_steps("bf16 embedding MiB", 100..=140, 2);
    let layer = lab.size_in_steps("bf16 layer MiB", 10..=14, 2);
    let (model, room) = (embedding + LAYERS * layer, 2 * embedding);
    let device = dry_card(lab, model + room + SLACK_MIB, "")?;

    // A row of `bf16` takes 1 KiB.
    let shapes = shapes(embedding * 1024, layer * 1024, LAYERS, 512);
    let read = |index: usize| {
        let tensor = Tensor::empty(&shapes[index], DType::F32, &device)?;
        lab.step(format!("read {index}"));
        Ok(tensor)
    };
    let (_weights, usage) =
        lab.measure::<Vec<Tensor>>("the large model", || exercise::load(&shapes, read, &device))?;
    lab.expect_bytes("for the weights", model * MIB, usage.kept)?;
    lab.expect_on_device(model * MIB / 2, usage)?;
    tensor_of(room, &device).map(drop).map_err(|error| {
        Failure::new("The weights are loaded, but the tensor for the activations does not fit.")
            .row("cause", error.message())
    })
}
