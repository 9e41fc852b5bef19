use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, take_gradients};

use crate::exercises::offload_large as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size("batch", 40..=60);
    let width = lab.size("width", 6..=10);
    let blocks = lab.size("blocks", 3..=4);
    let small_bytes = lab.unit("small activation", batch * width * 4);
    let large_bytes = lab.unit("large activation", batch * 4 * width * 4);
    // Usually above every weight and small activation, and below the large activations.
    let (small, large) = (batch * width, batch * 4 * width);
    let limit = lab.count("limit", 2 * small..=3 * small, &[small, large - 1, large, 0]);
    let staying = match limit {
        0 => small_bytes, // the output
        _ if limit < large => blocks * small_bytes,
        _ => blocks * (small_bytes + large_bytes),
    };

    let mut model = nn::Sequential::new();
    for _ in 0..blocks {
        model = model.then(nn::Linear::new(width, 4 * width, &device)?).then(nn::Tanh);
        model = model.then(nn::Linear::new(4 * width, width, &device)?).then(nn::Tanh);
    }
    let weights = model.parameters();
    let x = Tensor::randn(&[batch, width], &device)?.mul(lab.input_scale(10))?;
    let watch = device.watch();
    let expected = model.forward(x.clone())?;
    let flops = watch.flops();
    expected.clone().pow(2.0)?.sum()?.backward()?;
    let expected_gradients = take_gradients(&weights)?;
    lab.read_only("the inputs", [&x]);
    lab.read_only("the weights", &weights);
    lab.step("model and input");

    let forward = || -> Result<Tensor> { exercise::forward(&model, x.clone(), limit) };
    let ((), skipped) = lab.measure("a skipped batch", || forward().map(drop))?;
    lab.expect_bytes("after a skipped batch, on top of the arguments", 0, skipped.kept)?;
    lab.require(skipped.graph_nodes == 0, "The graph of a skipped batch is still alive.")?;

    let (output, usage) = lab.measure::<Tensor>("forward", forward)?;
    lab.expect_bytes("after forward, on top of the arguments", staying, usage.kept)?;
    lab.expect_tensor("the outputs", &expected, &output)?;
    lab.expect_work(flops, usage)?;
    lab.measure("backward", || output.pow(2.0)?.sum()?.backward())?;
    // The saved tensors have only been moved, so not a bit may differ.
    lab.expect_exactly("the gradients", &expected_gradients, &take_gradients(&weights)?)
}
