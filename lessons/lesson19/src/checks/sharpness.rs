use vramlings_engine::autograd;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use crate::exercises::sharpness as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size("batch", 80..=120);
    let width = lab.size("width", 8..=12);
    let rounds = lab.size("rounds", 8..=11);
    let activation_bytes = lab.unit("activation", batch * width * 4);
    let direction_bytes = lab.unit("direction", width * width * 4);

    let weight = Tensor::randn(&[width, width], &device)?.div(4.0)?.requires_grad_()?;
    let start = Tensor::randn(&[width, width], &device)?.mul(lab.input_scale(1000))?;
    let x = Tensor::randn(&[batch, width], &device)?;
    let new_loss =
        || x.clone().linear(&weight, None)?.tanh()?.linear(&weight, None)?.pow(2.0)?.mean();
    let watch = device.watch();
    let expected = power_iteration(&new_loss()?, &weight, start.clone(), rounds)?;
    let flops = watch.flops();
    lab.read_only("the arguments", [&weight, &start]);
    lab.step("arguments");

    let (direction, usage) = lab.measure::<Tensor>("direction", || {
        exercise::sharpest(new_loss()?, &weight, &start, rounds)
    })?;
    // The loss's own graph holds two activations.
    lab.expect_peak("of the loss and all rounds", (2 + 30) * activation_bytes + 512, usage.peak)?;
    lab.expect_bytes("afterwards, on top of the arguments", direction_bytes, usage.kept)?;
    lab.expect_tensor("the direction's values", &expected, &direction)?;
    lab.expect_trainable("weight", std::slice::from_ref(&weight))?;
    lab.expect_on_device(0, usage)?;
    lab.expect_work(flops, usage)
}

fn power_iteration(loss: &Tensor, weight: &Tensor, start: Tensor, rounds: usize) -> Result<Tensor> {
    let gradient = autograd::grad(loss, &[weight], BackwardOptions::new().create_graph(true))?;
    (0..rounds).try_fold(start, |direction, _| {
        let options = BackwardOptions::new().gradient(direction).retain_graph(true);
        let product = autograd::grad(&gradient[0], &[weight], options)?.remove(0);
        product.clone().div(product.pow(2.0)?.sum()?.sqrt()?)
    })
}
