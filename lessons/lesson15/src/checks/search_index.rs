use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use super::deep;
use crate::exercises::search_index as exercise;

/// Stands in for attention: it makes each token's output depend on the whole document.
struct MixTokens;

impl Module for MixTokens {
    fn parts(&self) -> nn::Parts {
        nn::Parts::new()
    }
}

impl Layer for MixTokens {
    fn forward(&self, x: Tensor) -> Result<Tensor> {
        x.clone().mean_dim(1, true)?.add(x)
    }
}

pub fn check(lab: &Lab) -> Verdict {
    lab.name_no_holders();
    lab.expect_from_any(State::GradMode);
    lab.expect_from_any(State::Frozen);
    let device = lab.device()?;
    let documents = lab.size("documents", 4..=6);
    let tokens = lab.size("tokens", 16..=24);
    let width = lab.size("width", 32..=48);
    let batches = lab.count("batches", 10..=12, &[0, 1]);
    let batch_bytes = lab.unit("tensor of a batch's size", documents * tokens * width * 4);
    let index_bytes = batches * lab.unit("batch of embeddings", documents * width * 4);

    // This dropout drops nothing. It gives the encoder a mode for `eval` to change.
    let encoder = deep(8, width, &device)?.then(nn::Dropout::new(0.0)).then(MixTokens);
    let load = || Tensor::randn(&[documents, tokens, width], &device);
    let start = device.rng_state();
    let embed = |_| no_grad(|| encoder.forward(load()?)?.select(1, 0)?.cpu());
    let expected = (0..batches).map(embed).collect::<Result<Vec<_>>>()?;
    device.set_rng_state(start);

    lab.step("encoder");
    let loader = (1..=batches).map(|batch| {
        lab.step(format!("before batch {batch}"));
        load()
    });
    let (index, usage) =
        lab.measure::<Vec<Tensor>>("index", || exercise::build_index(&encoder, loader))?;
    lab.expect_bytes("for the index, on top of the encoder", index_bytes, usage.kept)?;
    lab.expect_peak("on top of the encoder", index_bytes + 5 * batch_bytes, usage.peak)?;
    lab.require(index.len() == batches, "The index does not have one tensor for each batch.")?;
    for (expected, actual) in expected.into_iter().zip(&index) {
        lab.expect_tensor("the embeddings", &expected.to(&device)?, actual)?;
    }
    lab.expect_work((batches * 8 * 2 * documents * tokens * width * width) as u64, usage)
}
