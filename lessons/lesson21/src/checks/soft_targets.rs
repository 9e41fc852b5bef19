use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::{expect_gradients, labels_where, take_each_gradient};
use crate::exercises::soft_targets as exercise;

const WIDTH: usize = 4;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    // Most sizes of a chunk leave no token over of 160, and one of 161.
    let tokens = lab.count("tokens", 130..=170, &[130, 160, 161]);
    let vocabulary = lab.size("vocabulary", 130..=170);
    let prompt = lab.count("tokens of the prompt", 25..=35, &[0]);
    let logit_bytes = lab.unit("tensor of all the logits", tokens * vocabulary * 4);

    let random = |rows: usize, columns: usize| Tensor::randn(&[rows, columns], &device);
    let scale = lab.input_scale(40);
    let hidden = random(tokens, WIDTH)?.mul(scale)?.requires_grad_()?;
    let head = random(vocabulary, WIDTH)?.requires_grad_()?;
    let teacher_hidden = random(tokens, 2 * WIDTH)?.mul(scale)?;
    let teacher_head = random(vocabulary, 2 * WIDTH)?;
    let counts = |token: usize| token >= prompt && token % 11 != 10;
    let labels = labels_where(&[tokens], vocabulary, &device, counts)?;
    let (counted, leaves) = ((0..tokens).filter(|&token| counts(token)).count(), [&hidden, &head]);
    let leaves = leaves.map(Tensor::clone);

    // The caller goes on from the loss, so an answer cannot run backward by itself.
    let learn = |loss: Tensor| {
        loss.clone().mul(0.5)?.backward()?;
        loss.item()
    };
    let wanted = teacher_hidden.clone().linear(&teacher_head, None)?.softmax(1)?;
    let each =
        hidden.clone().linear(&head, None)?.log_softmax(1)?.mul(wanted)?.sum_dim(1, false)?;
    let total = each.masked_fill(&labels.clone().eq(-100)?, 0.0)?.sum()?;
    let expected = learn(total.div(-(counted as f32))?)?;
    let expected_gradients = take_each_gradient(&leaves)?;
    lab.read_only("an argument", [&hidden, &head, &teacher_hidden, &teacher_head, &labels]);
    lab.step("arguments");

    let (loss, usage) = lab.measure::<f32>("forward and backward", || {
        let student = exercise::Model { hidden: hidden.clone(), head: head.clone() };
        let teacher =
            exercise::Model { hidden: teacher_hidden.clone(), head: teacher_head.clone() };
        learn(exercise::distillation_loss(&student, &teacher, &labels)?)
    })?;
    lab.expect_peak("of forward and backward", logit_bytes, usage.peak)?;
    lab.expect_values("the losses", &[expected], &[loss])?;
    expect_gradients(lab, &expected_gradients, &leaves)?;
    // The labels may be read, to count them or to pick the tokens that need logits.
    lab.expect_on_device(4 * tokens, usage)?;
    lab.expect_work((10 * counted * WIDTH * vocabulary) as u64, usage)
}
