use vramlings_engine::autograd;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict, rounded, take_gradients};

use crate::exercises::oscillator as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.promise(State::Gradients);
    let device = lab.device()?;
    let points = lab.size("points", 130..=250);
    let hidden = lab.size("hidden", 8..=16);
    lab.unit("column of one number a point", points * 4);

    let model = vramlings_harness::fixtures::with_tanh([1, hidden, 1], &device)?;
    let weights = model.parameters();
    let times = Tensor::rand(&[points, 1], &device)?.mul(lab.input_scale(6))?;
    let watch = device.watch();
    let expected = equation_loss(&model, &times)?;
    let (flops, expected_gradients) = (watch.flops(), take_gradients(&weights)?);
    lab.read_only("the times", [&times]);
    lab.read_only("the weights", &weights);
    lab.step("model and times");

    let (loss, usage) = lab.measure::<f32>("learn", || exercise::learn(&model, &times))?;
    let gradient_bytes = weights.iter().map(|weight| rounded(weight.numel() * 4)).sum();
    lab.expect_bytes("afterwards, on top of the arguments", gradient_bytes, usage.kept)?;
    lab.require(usage.graph_nodes == 0, "A graph is still alive after the call.")?;
    lab.expect_values("the losses", &[expected], &[loss])?;
    lab.expect_values("the gradients", &expected_gradients, &take_gradients(&weights)?)?;
    // An answer may leave out the last backward's products for the gradient of the times.
    lab.expect_work(flops / 2, usage)
}

fn equation_loss(model: &nn::Sequential, times: &Tensor) -> Result<f32> {
    let t = times.clone().detach().requires_grad_()?;
    let position = model.forward(t.clone())?;
    let acceleration = (0..2).try_fold(position.clone(), |y, _| -> Result<Tensor> {
        Ok(autograd::grad(&y.sum()?, &[&t], BackwardOptions::new().create_graph(true))?.remove(0))
    })?;
    let loss = acceleration.add(position)?.pow(2.0)?.mean()?;
    loss.backward()?;
    loss.item()
}
