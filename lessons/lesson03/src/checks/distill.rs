use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use super::gradients;
use crate::exercises::distill as exercise;

pub fn check(lab: &Lab) -> Verdict {
    // The teacher is being trained elsewhere, so none of its weights is frozen.
    lab.promise(State::Frozen);
    let device = lab.device()?;
    let batch = lab.size("batch", 48..=72);
    let features = lab.size("features", 12..=20);
    let wide = lab.size("wide", 130..=170);
    let narrow = lab.size("narrow", 16..=24);
    let outputs = lab.size("outputs", 4..=8);
    let hidden_bytes = lab.unit("hidden activation of the teacher", batch * wide * 4);

    let teacher = network(&[features, wide, wide, wide, wide, wide], outputs, &device)?;
    let student = network(&[features, narrow], outputs, &device)?;
    teacher.eval();
    let x = Tensor::randn(&[batch, features], &device)?;
    let watch = device.watch();
    let loss = {
        let target = no_grad(|| teacher.forward(x.clone()))?;
        let loss = student.forward(x.clone())?.mse_loss(target)?;
        loss.backward()?;
        loss.item()?
    };
    let (flops, expected) = (watch.flops(), gradients(&student)?);
    student.zero_grad();

    lab.read_only("the teacher's weights", teacher.parameters());
    lab.read_only("the student's weights", student.parameters());
    lab.read_only("the input", [&x]);
    lab.step("models and x");
    let (actual, usage) =
        lab.measure::<f32>("distill", || exercise::distill(&teacher, &student, &x))?;
    lab.expect_values("the losses", &[loss], &[actual])?;
    lab.expect_values("the student's gradients", &expected, &gradients(&student)?)?;
    lab.require(
        gradients(&teacher)?.is_empty(),
        "The teacher was given gradients, which would spoil its own training.",
    )?;
    lab.expect_work(flops, usage)?;
    lab.expect_peak("on top of the models and x", 3 * hidden_bytes, usage.peak)
}

/// A Linear and a ReLU from each width to the next, then a last Linear.
fn network(widths: &[usize], outputs: usize, device: &Device) -> Result<nn::Sequential> {
    let mut model = nn::Sequential::new();
    for pair in widths.windows(2) {
        model = model.then(nn::Linear::new(pair[0], pair[1], device)?).then(nn::Relu);
    }
    Ok(model.then(nn::Linear::new(widths[widths.len() - 1], outputs, device)?))
}
