use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::take_gradients;
use crate::exercises::feed_forward as exercise;

const BLOCKS: usize = 12;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size("batch", 64..=96);
    let width = lab.size("width", 16..=20);
    let narrow_bytes = lab.unit("narrow activation", batch * width * 4);
    let wide_bytes = lab.unit("wide activation", batch * 8 * width * 4);

    let (mut blocks, mut weights) = (Vec::new(), Vec::new());
    for _ in 0..BLOCKS {
        let widen = nn::Linear::new(width, 8 * width, &device)?;
        let narrow = nn::Linear::new(8 * width, width, &device)?;
        weights.extend([widen.parameters(), narrow.parameters()].concat());
        blocks.push(exercise::Block { widen, narrow });
    }
    let x = Tensor::randn(&[batch, width], &device)?;
    // After an embedding, the input needs a gradient too.
    if lab.size("inputs that need a gradient", 0..=1) == 1 {
        x.set_requires_grad(true)?;
        weights.push(x.clone());
    }
    let learn = |output: Tensor| {
        let values = output.to_vec()?;
        output.mse_loss(x.clone().detach())?.backward()?;
        Ok(values)
    };
    let watch = device.watch();
    let expected = learn(blocks.iter().try_fold(x.clone(), |x, block| {
        block.narrow.forward(block.widen.forward(x.clone())?.gelu()?)?.add(x)
    })?)?;
    let (flops, expected_gradients) = (watch.flops(), take_gradients(&weights)?);
    lab.read_only("the weights", &weights);
    lab.read_only("the input", [&x]);
    lab.step("model, gradients and input");

    let (output, usage) = lab.measure::<Vec<f32>>("forward and backward", || {
        learn(exercise::feed_forward(&blocks, x.clone())?)
    })?;
    lab.expect_peak("of forward and backward", 7 * wide_bytes + 16 * narrow_bytes, usage.peak)?;
    lab.expect_values("the outputs", &expected, &output)?;
    lab.expect_values("the gradients", &expected_gradients, &take_gradients(&weights)?)?;
    lab.expect_work(flops, usage)?;
    // `learn` reads the output.
    lab.expect_on_device(expected.len(), usage)
}
