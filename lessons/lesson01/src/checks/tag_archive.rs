use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::two_layers;
use crate::exercises::tag_archive as exercise;

const BATCHES: usize = 12;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size("batch", 16..=40);
    let words = lab.size("words", 40..=70);
    let hidden = lab.size("hidden", 80..=120);
    let tags = lab.size("tags", 250..=350);
    let input_bytes = lab.unit("input", batch * words * 4);
    let hidden_bytes = lab.unit("hidden activation", batch * hidden * 4);
    let output_bytes = lab.unit("batch of probabilities", batch * tags * 4);

    let model = two_layers([words, hidden, tags], &device)?;
    let scale = lab.input_scale(1000);
    let load = || {
        let mut articles = Tensor::rand(&[batch, words], &device)?;
        articles.mul_(scale).map(|()| articles)
    };
    let (start, watch) = (device.rng_state(), device.watch());
    let tag = |_| no_grad(|| model.forward(load()?)?.sigmoid()?.cpu());
    let expected = Tensor::cat(&(0..BATCHES).map(tag).collect::<Result<Vec<_>>>()?, 0)?;
    let flops = watch.flops();
    device.set_rng_state(start);

    lab.read_only("the weights", model.parameters());
    lab.step("model");
    let archive = (1..=BATCHES).map(|index| {
        lab.step(format!("before batch {index}"));
        load()
    });
    let (probabilities, usage) =
        lab.measure::<Tensor>("done", || exercise::tag_archive(&model, archive))?;
    lab.expect_tensor("the probabilities", &expected, &probabilities)?;
    lab.expect_work(flops, usage)?;
    // The sigmoid may be taken on the host, and the probabilities read there.
    lab.expect_on_device(2 * expected.numel(), usage)?;
    lab.expect_bytes("once the archive is tagged, on top of the model", 0, usage.kept)?;
    lab.expect_peak(
        "on top of the model",
        input_bytes + 2 * hidden_bytes + 3 * output_bytes,
        usage.peak,
    )?;
    lab.expect_trainable("model", &model.parameters())
}
