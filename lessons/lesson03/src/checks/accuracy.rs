use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use super::{gradients, joined};
use crate::exercises::accuracy as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.expect_from_any(State::GradMode);
    lab.expect_from_any(State::Frozen);
    // The check itself starts from both modes, and looks at the mode after the memory.
    lab.allow_change(State::TrainingMode);
    let device = lab.device()?;
    let batch = lab.size("batch", 40..=60);
    let features = lab.size("features", 10..=16);
    let hidden = lab.size("hidden", 90..=120);
    let classes = lab.size("classes", 6..=10);
    let batches = lab.count("batches", 3..=4, &[1]);
    let hidden_bytes = lab.unit("hidden activation", batch * hidden * 4);

    let norm = nn::BatchNorm::new(hidden, &device)?;
    let statistics = || joined([norm.running_mean.get(), norm.running_var.get()]);
    let model = nn::Sequential::new()
        .then(nn::Linear::new(features, hidden, &device)?)
        .then(norm.clone())
        .then(nn::Relu)
        .then(nn::Dropout::new(0.5))
        .then(nn::Linear::new(hidden, hidden, &device)?)
        .then(nn::Gelu)
        .then(nn::Linear::new(hidden, hidden, &device)?)
        .then(nn::Gelu)
        .then(nn::Linear::without_bias(hidden, classes, &device)?);
    model.forward(Tensor::randn(&[batch, features], &device)?)?.pow(2.0)?.mean()?.backward()?;
    let (old_gradients, old_statistics) = (gradients(&model)?, statistics()?);

    // The labels are the model's own guesses, but for a few in each batch that are made wrong.
    model.eval();
    let watch = device.watch();
    let (mut data, mut mistakes, mut all_rows) = (Vec::new(), 0, 0);
    for index in 1..=batches {
        // A short last batch, so that the mean of the batches' shares is not the answer.
        let rows = if index == batches { batch / 3 } else { batch };
        let x = Tensor::randn(&[rows, features], &device)?.mul(4.0)?;
        let mut labels = no_grad(|| model.forward(x.clone()))?.argmax(1, false)?.to_indices()?;
        labels[..3 * index].iter_mut().for_each(|label| *label = (*label + 1) % classes as i64);
        mistakes += 3 * index;
        all_rows += rows;
        data.push((x.cpu()?, Tensor::from_indices(&labels, &[rows], &Device::cpu())?));
    }
    let (flops, expected) = (watch.flops(), 1.0 - mistakes as f32 / all_rows as f32);

    // These are compared below, where the failure can say why they changed.
    lab.may_change([norm.running_mean.get(), norm.running_var.get()]);
    lab.step("model and gradients");
    for (mode, is_training) in [("training", true), ("eval", false)] {
        if is_training {
            model.train()
        } else {
            model.eval()
        }
        let batches =
            data.iter().cloned().map(|(x, labels)| Ok((x.to(&device)?, labels.to(&device)?)));
        let (actual, usage) = lab.measure::<f32>(format!("called in {mode} mode"), || {
            exercise::accuracy(&model, batches)
        })?;
        lab.require(
            statistics()? == old_statistics,
            "The model ran in training mode: dropout was on, and batch norm's statistics changed.",
        )?;
        lab.expect_values("the accuracies", &[expected], &[actual])?;
        lab.expect_exactly("the weights' gradients", &old_gradients, &gradients(&model)?)?;
        lab.expect_work(flops, usage)?;
        // The scores may be compared with the labels on the host.
        lab.expect_on_device(3 * all_rows * classes, usage)?;
        lab.expect_peak("on top of the model and its gradients", 3 * hidden_bytes, usage.peak)?;
        lab.expect_bytes("afterwards, on top of what was there", 0, usage.kept)?;
        lab.require(
            model.is_training() == is_training,
            format!("The model came in {mode} mode, and was left in the other."),
        )?;
    }
    Ok(())
}
