use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use crate::exercises::weighted_loss as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.count("batch", 200..=400, &[1]);
    let vector_bytes = lab.unit("tensor of `batch` numbers", batch * 4);
    lab.unit("tensor of `batch` × `batch` numbers", batch * batch * 4);

    let prediction = Tensor::randn(&[batch, 1], &device)?.requires_grad_()?;
    let price = Tensor::randn(&[batch, 1], &device)?;
    let weight = Tensor::rand(&[batch], &device)?;
    let (predictions, prices, weights) = (prediction.to_vec()?, price.to_vec()?, weight.to_vec()?);
    let (mut expected_loss, mut expected_gradient) = (0.0, Vec::new());
    for sale in 0..batch {
        let (error, share) = (predictions[sale] - prices[sale], weights[sale] / batch as f32);
        expected_loss += share * error * error;
        expected_gradient.push(2.0 * share * error);
    }
    lab.read_only("an argument", [&prediction, &price, &weight]);
    lab.step("arguments");

    let (loss, usage) = lab.measure::<Tensor>("loss", || {
        exercise::weighted_loss(prediction.clone(), price.clone(), weight.clone())
    })?;
    lab.expect_peak("on top of the arguments", 8 * vector_bytes, usage.peak)?;
    lab.require(loss.device() == &device, "The loss is not on the device.")?;
    lab.expect_values("the losses", &[expected_loss], &loss.to_vec()?)?;
    lab.require(loss.requires_grad(), "The loss has no graph, so nothing could learn from it.")?;
    lab.measure("backward", || loss.backward())?;
    let gradient = prediction.grad().map_or(Ok(Vec::new()), |gradient| gradient.to_vec())?;
    lab.expect_values("the gradients", &expected_gradient, &gradient)
}
