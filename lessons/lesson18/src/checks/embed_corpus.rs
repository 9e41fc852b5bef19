use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use crate::exercises::embed_corpus as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.expect_from_any(State::GradMode);
    lab.expect_from_any(State::Frozen);
    let device = lab.device()?;
    let count = lab.count("batches", 14..=18, &[1]);
    let largest = lab.size("documents in the largest batch", 24..=32);
    let features = lab.size("features", 4..=8);
    let width = lab.size("width", 40..=56);
    let batch_bytes = lab.unit("embeddings of the largest batch", largest * width * 4);

    // This dropout drops nothing. It gives the encoder a mode for `eval` to change.
    let encoder = nn::Sequential::new()
        .then(nn::Linear::new(features, width, &device)?)
        .then(nn::Gelu)
        .then(nn::Dropout::new(0.0));
    let (scale, mut batches) = (lab.input_scale(100_000), Vec::new());
    for number in 0..count {
        let documents = largest - (3 * number + 2) % 7;
        batches.push(Tensor::randn(&[documents, features], &device)?.mul(scale)?);
    }
    let watch = device.watch();
    let expected = no_grad(|| encoder.forward(Tensor::cat(&batches, 0)?))?;
    let (flops, index_bytes) = (watch.flops(), lab.unit("index", expected.numel() * 4));
    lab.read_only("the batches", &batches);
    lab.step("encoder and batches");

    let (index, usage) =
        lab.measure::<Tensor>("index", || exercise::embed_corpus(&encoder, &batches, width))?;
    lab.expect_peak("on top of the arguments", index_bytes + 4 * batch_bytes, usage.peak)?;
    lab.expect_tensor("the embeddings", &expected, &index)?;
    lab.expect_bytes("afterwards, on top of the arguments", index_bytes, usage.kept)?;
    lab.require(!index.requires_grad(), "The index has a graph.")?;
    lab.expect_work(flops, usage)
}
