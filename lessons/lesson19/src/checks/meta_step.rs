use vramlings_engine::autograd;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, take_gradients};

use crate::exercises::meta_step as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size("batch", 100..=140);
    let width = lab.size("width", 5..=7);
    let steps = lab.count("steps", 9..=11, &[0, 1, 3]);
    let second_order_steps = lab.count("second_order_steps", 1..=3, &[0, 1, 3, 0]);
    let activation_bytes = lab.unit("activation", batch * width * 4);
    let weight_bytes = lab.unit("weight", width * width * 4);

    let start = Tensor::randn(&[width, width], &device)?.div(3.0)?.requires_grad_()?;
    let examples = Tensor::randn(&[batch, width], &device)?;
    let held_out = Tensor::randn(&[batch, width], &device)?.mul(lab.input_scale(10))?;
    let error = |x: &Tensor, weight: &Tensor| {
        x.clone().linear(weight, None)?.tanh()?.sub(x)?.pow(2.0)?.mean()
    };
    let inner_loss = |weight: &Tensor| error(&examples, weight);
    let outer_loss = |weight: &Tensor| error(&held_out, weight);

    let watch = device.watch();
    let mut weight = start.clone();
    for steps_left in (0..steps).rev() {
        let options = BackwardOptions::new().create_graph(steps_left < second_order_steps);
        let gradient = autograd::grad(&inner_loss(&weight)?, &[&weight], options)?.remove(0);
        weight = weight.sub(gradient.mul(0.5)?)?;
    }
    let expected = outer_loss(&weight)?;
    expected.backward()?;
    let (flops, leaves) = (watch.flops(), [start.clone()]);
    let expected_gradient = take_gradients(&leaves)?;
    lab.read_only("the weights in `start`", &leaves);
    lab.step("arguments");

    let (loss, usage) = lab.measure::<f32>("meta_step", || {
        exercise::meta_step(&start, &inner_loss, &outer_loss, steps, second_order_steps)
    })?;
    let budget = (4 * second_order_steps + 8) * activation_bytes;
    lab.expect_peak("on top of the arguments", budget, usage.peak)?;
    lab.expect_values("the losses", &[expected.item()?], &[loss])?;
    lab.require(start.grad().is_some(), "The outer gradient did not reach `start`.")?;
    lab.expect_bytes("afterwards, on top of the arguments", weight_bytes, usage.kept)?;
    lab.expect_values("the gradients", &expected_gradient, &take_gradients(&leaves)?)?;
    lab.expect_work(flops, usage)
}
