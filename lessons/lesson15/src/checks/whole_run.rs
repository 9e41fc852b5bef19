use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use super::deep;
use crate::exercises::whole_run as exercise;

type Batch = (Tensor, Tensor);

/// Adds a number to each class's logit, in place. They differ, so that the model has favourites
/// from the start. In some rounds they are all large, which only a stable softmax can take.
struct Shift(Tensor);

impl Module for Shift {
    fn parts(&self) -> nn::Parts {
        nn::Parts::new()
    }
}

impl Layer for Shift {
    fn forward(&self, mut logits: Tensor) -> Result<Tensor> {
        logits.add_(&self.0).map(|()| logits)
    }
}

pub fn check(lab: &Lab) -> Verdict {
    lab.name_no_holders();
    let device = lab.device()?;
    let width = lab.size_in_steps("width", 44..=56, 4);
    let seed = lab.size("dropout's seed", 0..=999) as u64;
    let training_batches = lab.count("training batches", 8..=8, &[1, 5]);
    let validation_batches = lab.count("validation batches", 12..=12, &[1, 2]);
    let unit = lab.unit("unit", width * width * 4);
    let shift = lab.input_scale(100);
    let new_model = |device: &Device| {
        let body = deep(11, width, device)?.then(nn::Dropout::new(0.25));
        let model = body.then(nn::Linear::without_bias(width, width, device)?);
        let classes = Tensor::arange(0, width as i64, 1, DType::F32, device)?;
        Ok::<_, Error>(model.then(Shift(classes.mul(-0.05)?.add(shift)?)))
    };
    let batches = |count: usize, rows: usize| {
        let batch = |_| {
            let x = Tensor::randn(&[rows, width], &device)?.cpu()?;
            Ok((x.clone(), x.narrow(1, 0, 4)?.argmax(1, false)?))
        };
        (0..count).map(batch).collect::<Result<Vec<Batch>>>()
    };
    let (training, validation) =
        (batches(training_batches, width)?, batches(validation_batches, 3 * width)?);
    let pretrained = new_model(&device)?.state_dict().to(&Device::cpu())?;

    // On a device of its own, so that the trace shows only the learner's run.
    let spare = Device::builder().backend(Backend::Sim).open()?;
    let (reference, watch) = (new_model(&spare)?, spare.watch());
    reference.load_state_dict(&pretrained)?;
    spare.manual_seed(seed);
    let expected = by_the_book(&reference, &training, &validation, &spare)?;

    let model = new_model(&device)?;
    // A model that has been used comes in eval mode, and with gradients.
    if lab.count("earlier runs of the model", 0..=0, &[0, 1]) > 0 {
        model.forward(Tensor::randn(&[1, width], &device)?)?.sum()?.backward()?;
        model.eval();
    }
    device.manual_seed(seed);
    lab.may_change(model.parameters());
    lab.allow_change(State::TrainingMode);
    lab.allow_change(State::Gradients);
    lab.read_only("the pretrained weights", pretrained.iter().map(|(_, weight)| weight));
    lab.read_only(
        "a batch",
        training.iter().chain(&validation).flat_map(|(x, classes)| [x, classes]),
    );
    lab.step("weights");
    let (curves, usage) = lab.measure::<[Vec<f32>; 3]>("the whole run", || {
        let curves = exercise::whole_run(&model, &pretrained, &training, &validation, &device)?;
        Ok([curves.losses, curves.confidences, curves.validation_losses])
    })?;
    lab.expect_values("the training losses", &expected[0], &curves[0])?;
    lab.expect_values("the confidences", &expected[1], &curves[1])?;
    lab.expect_values("the validation losses", &expected[2], &curves[2])?;
    for (expected, actual) in reference.parameters().iter().zip(model.parameters()) {
        lab.expect_values("the trained weights", &expected.to_vec()?, &actual.to_vec()?)?;
    }
    lab.expect_work(watch.flops(), usage)?;
    // The losses and confidences may be worked out on the host, from the logits.
    lab.expect_on_device(800 * width * width, usage)?;
    lab.expect_peak("on top of the weights", 46 * unit, usage.peak)
}

/// The three curves, with no thought for memory.
fn by_the_book(
    model: &nn::Sequential,
    training: &[Batch],
    validation: &[Batch],
    device: &Device,
) -> Result<[Vec<f32>; 3]> {
    let mut optimizer = optim::Sgd::with_momentum(model.parameters(), 0.1, 0.9)?;
    let score = |batches: &[Batch]| {
        let (mut losses, mut confidence) = (Vec::new(), 0.0);
        for (x, classes) in batches {
            let logits = model.forward(x.clone().to(device)?)?;
            let log_p = logits.clone().log_softmax(1)?;
            confidence += log_p.clone().exp()?.mul(log_p)?.sum_dim(1, false)?.mean()?.item()?;
            losses.push(logits.cross_entropy(classes.clone().to(device)?)?);
        }
        Ok::<_, Error>((Tensor::stack(&losses, 0)?.mean()?, confidence))
    };
    let [mut losses, mut confidences, mut validation_losses] = [vec![], vec![], vec![]];
    for _epoch in 0..2 {
        model.train();
        let mut total = 0.0;
        for group in training.chunks(4) {
            let (loss, confidence) = score(group)?;
            optimizer.zero_grad();
            loss.backward()?;
            optimizer.step()?;
            losses.push(loss.item()?);
            total += confidence;
        }
        confidences.push(total / training.len() as f32);
        model.eval();
        validation_losses.push(score(validation)?.0.item()?);
    }
    Ok([losses, confidences, validation_losses])
}
