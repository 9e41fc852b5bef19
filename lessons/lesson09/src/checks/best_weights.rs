use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use super::two_layers;
use crate::exercises::best_weights as exercise;

pub fn check(lab: &Lab) -> Verdict {
    // An epoch ends with validation, and some of the model may be frozen by then.
    for state in [State::GradMode, State::TrainingMode, State::Frozen] {
        lab.expect_from_any(state);
    }
    let device = lab.device()?;
    let features = lab.size("features", 60..=100);
    let hidden = lab.size("hidden", 130..=200);
    let largest = lab.unit("weight matrix", features * hidden * 4);

    let model = two_layers([features, hidden, features], &device)?
        .then(nn::BatchNorm::new(features, &device)?);
    let mut optimizer = optim::Sgd::new(model.parameters(), 2.0)?;
    let mut train = || {
        let x = Tensor::randn(&[16, features], &device)?;
        model.forward(x.clone())?.mse_loss(x)?.backward()?;
        optimizer.step()?;
        model.zero_grad();
        Ok::<(), Error>(())
    };
    let model_bytes = lab.step("model");

    let (mut best, _) = lab.measure("new", || Ok(exercise::BestWeights::default()))?;
    let mut expected = Vec::new();
    for epoch in 1..=lab.count("better epochs", 2..=3, &[1]) {
        train()?;
        expected = state_values(&model)?;
        let ((), usage) = lab.measure(format!("remember {epoch}"), || best.remember(&model))?;
        lab.expect_bytes("after `remember`, on top of the model", 0, usage.kept)?;
        lab.expect_peak("of `remember`, on top of the model,", largest, usage.peak)?;
    }
    lab.may_change(model.state_dict().iter().map(|(_, tensor)| tensor));
    // Going back once must not use up what was remembered.
    for _ in 0..2 {
        train()?;
        let ((), usage) = lab.measure("restore", || best.restore(&model))?;
        lab.expect_bytes("after `restore`", model_bytes, device.memory_allocated())?;
        lab.expect_peak("of `restore`, on top of the model,", largest, usage.peak)?;
        for ((name, actual), (_, expected)) in state_values(&model)?.into_iter().zip(&expected) {
            lab.require(
                &actual == expected,
                format!("After `restore`, `{name}` is not what it was at the last `remember`."),
            )?;
        }
    }
    Ok(())
}

/// The weights and the running statistics, by name.
fn state_values(model: &dyn Module) -> Result<Vec<(String, Vec<f32>)>> {
    let read = |(name, tensor): (&str, &Tensor)| Ok((name.to_string(), tensor.to_vec()?));
    model.state_dict().iter().map(read).collect()
}
