use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::step_bytes as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let steps = lab.count("steps", 3..=12, &[0, 1]);
    let batch = lab.size_or_hidden("batch", 32..=96, 128..=768, 32);
    let inputs = lab.size_in_steps("inputs", 12..=28, 8);
    let hidden = lab.size_in_steps("hidden", 64..=96, 16);
    let gate_x = nn::Linear::new(inputs, hidden, &device)?;
    let gate_h = nn::Linear::new(hidden, hidden, &device)?;
    let propose = nn::Linear::new(inputs, hidden, &device)?;
    lab.step("layers");

    let (_h, usage) = lab.measure("all steps", || {
        let mut h = Tensor::zeros(&[batch, hidden], &device)?;
        for _ in 0..steps {
            let x = Tensor::randn(&[batch, inputs], &device)?;
            let gate = gate_x.forward(x.clone())?.add(gate_h.forward(h.clone())?)?.sigmoid()?;
            let proposal = propose.forward(x)?.tanh()?;
            h = gate.mul(proposal.sub(&h)?)?.add(h)?;
        }
        Ok(h)
    })?;
    let predicted = predicted!(exercise::step_bytes(steps, batch, inputs, hidden));
    lab.expect_prediction("the bytes that the state holds", predicted, usage.kept)
}
