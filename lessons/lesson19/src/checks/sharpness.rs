use vramlings_engine::autograd;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, take_gradients};

use crate::exercises::sharpness as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size("batch", 80..=120);
    let width = lab.size("width", 8..=12);
    let rounds = lab.count("rounds", 8..=11, &[0, 1]);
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
    // The caller is in the middle of a training step.
    weight.backward_with(BackwardOptions::new().gradient(weight.randn_like()?))?;
    let old_gradient = weight.grad().expect("backward reaches the weight").to_vec()?;
    lab.read_only("the arguments", [&weight, &start]);
    lab.step("arguments");

    let (direction, usage) = lab.measure::<Tensor>("direction", || {
        exercise::sharpest(new_loss()?, &weight, &start, rounds)
    })?;
    // The loss's own graph holds two activations.
    lab.expect_peak("of the loss and all rounds", (2 + 30) * activation_bytes + 512, usage.peak)?;
    // With no rounds, `start` itself may come back.
    let kept = if rounds == 0 && usage.kept == 0 { 0 } else { direction_bytes };
    lab.expect_bytes("afterwards, on top of the arguments", kept, usage.kept)?;
    lab.expect_tensor("the direction's values", &expected, &direction)?;
    let gradient = take_gradients(std::slice::from_ref(&weight))?;
    lab.expect_exactly("the gradients that `weight` came with", &old_gradient, &gradient)?;
    lab.expect_work(if rounds == 0 { 0 } else { flops }, usage)
}

fn power_iteration(loss: &Tensor, weight: &Tensor, start: Tensor, rounds: usize) -> Result<Tensor> {
    let gradient = autograd::grad(loss, &[weight], BackwardOptions::new().create_graph(true))?;
    (0..rounds).try_fold(start, |direction, _| {
        let options = BackwardOptions::new().gradient(direction).retain_graph(true);
        let product = autograd::grad(&gradient[0], &[weight], options)?.remove(0);
        product.clone().div(product.pow(2.0)?.sum()?.sqrt()?)
    })
}
