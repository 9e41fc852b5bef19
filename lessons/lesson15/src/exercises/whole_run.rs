//! Build: a whole training and validation program. It gives the right curves, and needs more than
//! twice the room that it should. There are several faults, and the check names none.
//!
//! A training batch, each of its activations and each of the 12 layers' weights have the same size:
//! call it a unit. A validation batch is three times as large. The model has dropout.
//!
//! Target: the same curves and the same trained weights, with the model run on the device and left
//! trainable. On top of the weights, the peak is at most 46 units.
//!
//! The model may come with old gradients. It may come in either mode, and be left in either.

use vramlings_engine::prelude::*;

/// Inputs and their classes, on the host.
pub type Batch = (Tensor, Tensor);

#[derive(Default)]
pub struct Curves {
    /// For each step.
    pub losses: Vec<f32>,
    /// For each epoch: how sure the model was in training, and its mean loss in validation.
    pub confidences: Vec<f32>,
    pub validation_losses: Vec<f32>,
}

// TODO: find the faults, and mend them all.
pub fn whole_run(
    model: &nn::Sequential,
    pretrained: &nn::StateDict,
    training: &[Batch],
    validation: &[Batch],
    device: &Device,
) -> Result<Curves> {
    let pretrained = pretrained.to(device)?;
    model.load_state_dict(&pretrained)?;
    let mut optimizer = optim::Sgd::with_momentum(model.parameters(), 0.1, 0.9)?;
    let mut curves = Curves::default();
    for _epoch in 0..2 {
        model.train();
        let mut confidence = Tensor::zeros(&[], device)?;
        for group in training.chunks(4) {
            optimizer.zero_grad();
            curves.losses.push(accumulate(model, group, &mut confidence)?);
            optimizer.step()?;
        }
        curves.confidences.push(confidence.item()? / training.len() as f32);
        model.eval();
        curves.validation_losses.push(validate(model, validation, device)?);
    }
    Ok(curves)
}

/// Gives the model the gradients of the group's mean loss, and returns that loss.
fn accumulate(model: &nn::Sequential, group: &[Batch], confidence: &mut Tensor) -> Result<f32> {
    let device = confidence.device().clone();
    let mut total = Tensor::zeros(&[], &device)?;
    for batch in group {
        let (x, classes) = load(batch, &device)?;
        let logits = model.forward(x)?;
        let log_p = logits.clone().log_softmax(1)?;
        confidence.add_(log_p.clone().exp()?.mul(log_p)?.sum_dim(1, false)?.mean()?)?;
        let loss = logits.cross_entropy(classes)?.div(group.len() as f32)?;
        total.add_(loss)?;
    }
    total.backward()?;
    total.item()
}

fn validate(model: &nn::Sequential, batches: &[Batch], device: &Device) -> Result<f32> {
    let mut outputs = Vec::new();
    for batch in batches {
        let (x, classes) = load(batch, device)?;
        outputs.push((model.forward(x)?.detach(), classes));
    }
    let mut total = 0.0;
    for (logits, classes) in outputs {
        total += logits.cross_entropy(classes)?.item()?;
    }
    Ok(total / batches.len() as f32)
}

fn load((x, classes): &Batch, device: &Device) -> Result<(Tensor, Tensor)> {
    Ok((x.clone().to(device)?, classes.clone().to(device)?))
}
