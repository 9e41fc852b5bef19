use vramlings_engine::AttentionOptions;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::attention_bytes as exercise;

pub fn check(lab: &Lab) -> Verdict {
    // No value is read. Every tensor stays under 1 MiB, so that its block has just its size.
    let device = lab.device_with(|device| device.backend(Backend::Dry))?;
    let layers = lab.size_or_hidden("layers", 2..=5, 6..=24, 1);
    let batch = lab.size("batch", 2..=3);
    let key_heads = lab.size("key_heads", 1..=3);
    let heads = lab.size_in_steps("heads", 12..=24, 12);
    let length = lab.size_in_steps("length", 64..=192, 32);
    let size = lab.size_in_steps("size", 8..=32, 8);

    let source = |heads| {
        Tensor::full(&[batch, heads, length, size], 0.0, DType::Bf16, &device)?.requires_grad_()
    };
    let (queries, keys) = (source(heads)?, source(key_heads)?);
    let mask = Tensor::full(&[batch, 1, length, length], 1.0, DType::Bool, &device)?;
    lab.step("mask");

    let layer = |_| {
        let (q, k, v) = (queries.clone().copy()?, keys.clone().copy()?, keys.clone().copy()?);
        q.scaled_dot_product_attention(&k, &v, AttentionOptions::new().mask(&mask))
    };
    let (_outputs, usage) =
        lab.measure("forward", || (0..layers).map(layer).collect::<Result<Vec<_>>>())?;
    let predicted =
        predicted!(exercise::attention_bytes(layers, batch, heads, key_heads, length, size));
    lab.expect_prediction("the bytes that the outputs hold", predicted, usage.kept)
}
