use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, gradients};

use super::labels_where;
use crate::exercises::micro_batches as exercise;

const WIDTH: usize = 4;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size("batch", 6..=8);
    let tokens = lab.size("tokens", 18..=24);
    let vocabulary = lab.size("vocabulary", 120..=150);
    let unanswered = lab.size("sequence with no label that counts", 0..=batch - 1);
    let logit_bytes = lab.unit("sequence's logits", tokens * vocabulary * 4);

    let model = nn::Sequential::new()
        .then(nn::Embedding::new(vocabulary, WIDTH, &device)?)
        .then(nn::Linear::without_bias(WIDTH, vocabulary, &device)?);
    let ids = Tensor::randint(vocabulary, &[batch, tokens], &device)?;
    let targets = labels_where(&[batch, tokens], vocabulary, &device, |position| {
        let (sequence, token) = (position / tokens, position % tokens);
        let (prompt, padding) = (sequence * 5 % 12, sequence % 3);
        // The fourth answer is a single token.
        let end = if sequence == 3 { prompt + 1 } else { tokens - padding };
        sequence != unanswered && (prompt..end).contains(&token)
    })?;
    let logits = model.forward(ids.clone())?.flatten(0, 1)?;
    let expected = logits.cross_entropy(targets.clone().flatten(0, 1)?)?;
    expected.backward()?;
    // The gradients stay where they are, so the same batch doubles them.
    let expected_gradients: Vec<f32> = gradients(&model)?.iter().map(|value| 2.0 * value).collect();
    lab.read_only("the batch", [&ids, &targets]);
    lab.read_only("the weights", model.parameters());
    lab.step("model, gradients and arguments");

    let (loss, usage) = lab.measure::<f32>("learn", || exercise::learn(&model, &ids, &targets))?;
    lab.expect_peak("of forward and backward", 5 * logit_bytes, usage.peak)?;
    lab.expect_bytes("afterwards, on top of what was there", 0, usage.kept)?;
    lab.expect_values("the losses", &[expected.item()?], &[loss])?;
    lab.expect_values("the gradients", &expected_gradients, &gradients(&model)?)?;
    // The labels may be read, to count them or to pick the tokens that need logits.
    lab.expect_on_device(4 * batch * tokens, usage)?;
    let counted = targets.to_indices()?.iter().filter(|&&label| label != -100).count();
    lab.expect_work((6 * counted * WIDTH * vocabulary) as u64, usage)
}
