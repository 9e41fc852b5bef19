use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use super::joined;
use crate::exercises::end_epoch as exercise;

const EPOCHS: usize = 3;
const STEPS: usize = 3;
const LEARNING_RATE: f32 = 0.01;

pub fn check(lab: &Lab) -> Verdict {
    lab.allow_change(State::Gradients);
    let device = lab.device()?;
    let batch = lab.size("batch", 20..=40);
    let features = lab.size("features", 30..=50);
    let hidden = lab.size("hidden", 80..=120);
    let outputs = lab.size("outputs", 20..=30);
    lab.unit("prediction", batch * outputs * 4);
    let new_model = || -> Result<(nn::Sequential, optim::Adam)> {
        let model = nn::Sequential::new()
            .then(nn::Linear::new(features, hidden, &device)?)
            .then(nn::Tanh)
            .then(nn::Linear::new(hidden, outputs, &device)?);
        let optimizer = optim::Adam::new(model.parameters(), LEARNING_RATE)?;
        Ok((model, optimizer))
    };
    let load = |columns| Tensor::randn(&[batch, columns], &device);

    // The same model and batches, with no pause between the epochs.
    let start = device.rng_state();
    let mut predictions = Vec::new();
    let weights = {
        let (model, mut optimizer) = new_model()?;
        for _ in 0..EPOCHS * STEPS {
            optimizer.zero_grad();
            let prediction = model.forward(load(features)?)?;
            predictions.push(prediction.to_vec()?);
            prediction.mse_loss(load(outputs)?)?.backward()?;
            optimizer.step()?;
        }
        joined(model.parameters())?
    };
    device.set_rng_state(start);

    let (model, optimizer) = new_model()?;
    let weight_bytes = lab.unit("set of weights or gradients", lab.step("model"));
    let mut trainer = exercise::Trainer { model, optimizer, last_prediction: None };
    for (epoch, predictions) in (1..).zip(predictions.chunks(STEPS)) {
        lab.may_change(trainer.model.parameters());
        for (step, expected) in (1..).zip(predictions) {
            let label = format!("epoch {epoch}, step {step}");
            let (x, target) = (load(features)?, load(outputs)?);
            lab.read_only("the batch", [&x, &target]);
            let ((), usage) = lab.measure(label, || trainer.step(x, target))?;
            lab.expect_on_device(expected.len(), usage)?;
            let shown = joined(trainer.last_prediction.clone())?;
            lab.expect_values("the predictions to show", expected, &shown)?;
        }
        // One leftover at a time: the first epoch ends with the prediction alone.
        if epoch == 1 {
            trainer.model.zero_grad();
        }
        lab.read_only("the weights", trainer.model.parameters());
        lab.measure(format!("end of epoch {epoch}"), || trainer.end_epoch())?;
        // Adam keeps two tensors for each weight.
        lab.expect_bytes("between epochs", 3 * weight_bytes, device.memory_allocated())?;
    }
    lab.expect_values("the trained weights", &weights, &joined(trainer.model.parameters())?)
}
