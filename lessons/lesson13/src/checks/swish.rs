use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use crate::exercises::swish as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let shape = [lab.size("batch", 20..=60), lab.size("width", 100..=200)];
    let activation = lab.unit("activation", shape[0] * shape[1] * 4);
    let scalar = lab.unit("loss", 4);
    let leaf = Tensor::randn(&shape, &device)?.requires_grad_()?;
    let weights = Tensor::randn(&shape, &device)?;
    // Nothing else saves this input, so it stays only if the op holds it.
    let scale = 3.0 * lab.input_scale(40);
    let input = || leaf.clone().mul(scale);
    let swish = |label: &str, x: Tensor| {
        lab.read_only("the input", [&x]);
        lab.measure::<Tensor>(label, move || exercise::swish(&x)).map(|(output, _)| output)
    };
    let loss = |label| -> Verdict<Tensor> { Ok(swish(label, input()?)?.mul(&weights)?.sum()?) };
    let take_gradient = || {
        let values = leaf.grad().map_or(Ok(Vec::new()), |grad| grad.to_vec());
        leaf.clear_grad();
        values
    };
    let plain = || input()?.sigmoid()?.mul(input()?);
    plain()?.mul(&weights)?.sum()?.backward()?;
    let expected = take_gradient()?;

    let start = lab.step("leaf");
    let first = loss("forward")?;
    lab.measure("backward", || first.backward())?;
    lab.expect_values("the gradients", &expected, &take_gradient()?)?;
    lab.expect_bytes("after backward, with the loss alive", scalar, lab.step("loss") - start)?;
    drop(first);

    let second = loss("forward again")?;
    let held = lab.step("loss again") - start;
    lab.expect_bytes("between forward and backward", activation + scalar, held)?;
    drop(second);
    lab.expect_bytes("once a loss is dropped without backward", 0, lab.step("dropped") - start)?;

    // This time the input has another holder, so backward must not change it either.
    let x = input()?;
    let output = swish("the output alone", x.clone())?;
    lab.expect_tensor("the outputs", &plain()?, &output)?;
    // One gradient can go to several nodes, as that of a sum does.
    lab.read_only("the gradient that backward was given", [&weights]);
    lab.measure("backward from the output", || {
        output.backward_with(BackwardOptions::new().gradient(&weights))
    })?;
    lab.expect_values("the gradients", &expected, &take_gradient()?)
}
