use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, take_gradients};

use crate::exercises::answer_loss as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let answers = lab.count("answers", 12..=20, &[1]);
    let tokens = answers * lab.size("tokens for each answer", 10..=12);
    let width = lab.size("width", 12..=24);
    let vocabulary = lab.size("vocabulary", 700..=1000);
    lab.unit("tensor of all the logits", tokens * vocabulary * 4);
    let logits_bytes = lab.unit("tensor of the answers' logits", answers * vocabulary * 4);
    let features_bytes = lab.unit("tensor like the features", tokens * width * 4);
    let head_bytes = lab.unit("head's gradient", vocabulary * width * 4);

    let head = nn::Linear::without_bias(width, vocabulary, &device)?;
    let features =
        Tensor::randn(&[tokens, width], &device)?.mul(lab.input_scale(100))?.requires_grad_()?;
    let scattered: Vec<i64> = (0..answers as i64).map(|answer| answer * 10 + answer % 7).collect();
    let rows = Tensor::from_indices(&scattered, &[answers], &device)?;
    let targets = Tensor::randint(vocabulary, &[answers], &device)?;
    let results = |loss: Tensor| {
        let of_the_head = take_gradients(&head.parameters())?;
        Ok::<_, Error>([
            loss.to_vec()?,
            of_the_head,
            take_gradients(std::slice::from_ref(&features))?,
        ])
    };
    let learn = |loss: Tensor| loss.backward().map(|()| loss);
    let logits = head.forward(features.clone())?;
    let expected = results(learn(logits.index_select(0, &rows)?.cross_entropy(&targets)?)?)?;

    lab.read_only("an argument", [&features, &rows, &targets]);
    lab.step("head and features");
    let (loss, usage) = lab.measure::<Tensor>("forward and backward", || {
        learn(exercise::answer_loss(&head, features.clone(), &rows, &targets)?)
    })?;
    let actual = results(loss)?;
    lab.expect_values("the losses", &expected[0], &actual[0])?;
    lab.expect_values("the head's gradients", &expected[1], &actual[1])?;
    lab.expect_values("the features' gradients", &expected[2], &actual[2])?;
    lab.expect_work((6 * answers * width * vocabulary) as u64, usage)?;
    let budget = 4 * logits_bytes + 3 * features_bytes + head_bytes + 4 * KIB;
    lab.expect_peak("on top of the head and the features", budget, usage.peak)
}
