use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::{gradients, two_layers};
use crate::exercises::big_batch as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let part_rows = lab.size("part_rows", 36..=48);
    // The last part is usually short, but may also be full, or be the only one.
    let edges = [1, part_rows, part_rows + 1, 3 * part_rows];
    let rows = lab.count("rows", 7 * part_rows + 3..=7 * part_rows + 9, &edges);
    let features = lab.size("features", 12..=20);
    let hidden = lab.size("hidden", 300..=400);
    let classes = lab.size("classes", 4..=8);
    let hidden_bytes = lab.unit("hidden activation of one part", part_rows * hidden * 4);

    let model = two_layers([features, hidden, classes], &device)?;
    let gradient_bytes = lab.step("model");
    let x = Tensor::randn(&[rows, features], &device)?.mul(lab.input_scale(400))?;
    let labels = Tensor::randint(classes, &[rows], &device)?;
    let whole_batch = || {
        let loss = model.forward(x.clone())?.cross_entropy(&labels)?;
        loss.backward()?;
        loss.item()
    };
    // This leaves gradients in the weights, so the same batch once more must double them.
    let (loss, whole) = lab.measure::<f32>("all rows at once, to compare", whole_batch)?;
    let doubled: Vec<f32> = gradients(&model)?.iter().map(|value| 2.0 * value).collect();

    lab.read_only("the batch", [&x, &labels]);
    let (mean, usage) = lab.measure::<f32>("in parts", || {
        exercise::accumulate_gradients(&model, &x, &labels, part_rows)
    })?;
    lab.expect_values("the gradients", &doubled, &gradients(&model)?)?;
    lab.expect_values("the mean losses", &[loss], &[mean])?;
    lab.expect_work(whole.flops, usage)?;
    lab.expect_on_device(2 * rows, usage)?;
    lab.expect_bytes("afterwards, on top of what was there", 0, usage.kept)?;
    lab.expect_peak("on top of what was there", 4 * hidden_bytes + gradient_bytes, usage.peak)
}
