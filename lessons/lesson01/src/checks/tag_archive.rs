use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use super::two_layers;
use crate::exercises::tag_archive as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.expect_from_any(State::GradMode);
    let device = lab.device()?;
    let batch = lab.size("batch", 16..=40);
    let words = lab.size("words", 40..=70);
    let hidden = lab.size("hidden", 80..=120);
    let tags = lab.size("tags", 250..=350);
    let batches = lab.count("batches", 12..=14, &[1]);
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
    let expected = Tensor::cat(&(0..batches).map(tag).collect::<Result<Vec<_>>>()?, 0)?;
    let flops = watch.flops();
    device.set_rng_state(start);

    lab.step("model");
    let archive = (1..=batches).map(|index| {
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

    let (has_failed, usage) = lab.measure("a batch fails to load", || {
        // With a model and a grad mode of its own, since an early return need not tidy up.
        let model = two_layers([words, hidden, tags], &device)?;
        let damaged = Err(Error::new(ErrorKind::Shape, "load", "this batch is damaged"));
        let archive = [load(), damaged].into_iter();
        Ok(no_grad::<Tensor>(|| exercise::tag_archive(&model, archive)).is_err())
    })?;
    lab.expect_on_device(2 * batch * tags, usage)?;
    lab.require(has_failed, "A batch failed to load, and its error was not returned.")
}
