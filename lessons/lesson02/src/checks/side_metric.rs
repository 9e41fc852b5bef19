use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::side_metric as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size_or_hidden("batch", 32..=128, 160..=768, 32);
    let features = lab.size_in_steps("features", 36..=100, 8);
    let width = lab.size_in_steps("width", 128..=256, 16);
    let classes = lab.size_in_steps("classes", 8..=24, 4);
    let body = nn::Linear::new(features, width, &device)?;
    let head = nn::Linear::new(width, classes, &device)?;
    let zero = || Tensor::zeros(&[], &device);
    let (mut total_loss, mut total_activity, mut total_confidence) = (zero()?, zero()?, zero()?);
    lab.may_change([&total_loss, &total_activity, &total_confidence]);
    let mut history = Vec::new();
    lab.step("layers and totals");

    let mut step = || {
        let hidden = body.forward(Tensor::randn(&[batch, features], &device)?)?.relu()?;
        let logits = head.forward(hidden.clone())?;
        let loss = logits.clone().cross_entropy(Tensor::randint(classes, &[batch], &device)?)?;
        let activity = hidden.pow(2.0)?.mean()?;
        let confidence = logits.softmax(1)?.pow(2.0)?.mean()?;
        loss.backward()?;
        total_loss.add_(&loss)?;
        total_activity.add_(activity)?;
        total_confidence.add_(confidence)?;
        history.push(loss.detach());
        Ok(())
    };
    lab.measure("step 1", &mut step)?;
    let ((), usage) = lab.measure("step 2", &mut step)?;
    let predicted = predicted!(exercise::side_metric(batch, features, width, classes));
    lab.expect_prediction("the growth per step", predicted, usage.kept)
}
