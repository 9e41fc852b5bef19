use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};
use vramlings_models::{Gpt, GptConfig};

use crate::exercises::step_peak as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device_with(|card| card.backend(Backend::Dry).capacity(80 * GIB))?;
    let batch = lab.size("batch", 2..=4);
    let context = lab.size_in_steps("context", 768..=1024, 256);
    let vocabulary = lab.size_or_hidden("vocabulary", 32768..=65536, 36864..=61440, 8192);
    let width = lab.size_in_steps("width", 1024..=2048, 1024);
    let heads = lab.size_in_steps("heads", 16..=32, 16);
    let layers = lab.size("layers", 6..=12);

    let ((), usage) = lab.measure("two steps", || {
        let model = Gpt::new(GptConfig { vocabulary, context, width, heads, layers }, &device)?;
        let mut optimizer = optim::Sgd::with_momentum(model.parameters(), 0.01, 0.9)?;
        for _ in 0..2 {
            for _ in 0..2 {
                let tokens = Tensor::randint(vocabulary, &[batch, context], &device)?;
                let targets = Tensor::randint(vocabulary, &[batch * context], &device)?;
                let logits = model.forward(tokens)?.reshape(&[batch * context, vocabulary])?;
                logits.clone().cross_entropy(targets)?.backward()?;
            }
            optimizer.step()?;
            optimizer.zero_grad();
        }
        Ok(())
    })?;
    let predicted =
        predicted!(exercise::step_peak(batch, context, vocabulary, width, heads, layers));
    if predicted.abs_diff(usage.peak) <= usage.peak / 50 {
        return Ok(());
    }
    lab.expect_prediction("the peak, which may be 2% off,", predicted, usage.peak)
}
