use vramlings_engine::prelude::*;
use vramlings_engine::{Context, Function};
use vramlings_harness::{Lab, Verdict, predicted};

use crate::exercises::leak_bytes as exercise;

/// `x³`, whose slope is three times the output over the input.
struct Gate;

impl Function for Gate {
    const NAME: &str = "GateBackward";

    fn forward(&self, context: &mut Context, inputs: &[Tensor]) -> Result<Tensor> {
        let output = inputs[0].clone().pow(3.0)?;
        context.keep(&inputs[0]);
        context.keep(&output);
        Ok(output)
    }

    fn backward(&self, context: &Context, grad: Tensor) -> Result<Vec<Option<Tensor>>> {
        let kept = context.kept_tensors();
        Ok(vec![Some(grad.mul(&kept[1])?.div(&kept[0])?.mul(3.0)?)])
    }
}

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size_or_hidden("batch", 32..=64, 96..=512, 32);
    let inputs = lab.size_in_steps("inputs", 20..=44, 8);
    let width = lab.size_in_steps("width", 64..=96, 8);
    let steps = lab.count("steps", 2..=5, &[0, 1]);
    let first = nn::Linear::new(inputs, width, &device)?;
    let second = nn::Linear::new(width, width, &device)?;
    let loss = || {
        let hidden = first.forward(Tensor::randn(&[batch, inputs], &device)?)?.tanh()?;
        Gate.apply(&[&second.forward(hidden)?])?.mean()
    };

    let start = lab.step("layers");
    lab.measure("training", || (0..steps).try_for_each(|_| loss()?.backward()))?;
    // `item` holds nothing. Without it, the hidden rounds need no values.
    lab.measure("validation", || (0..steps).try_for_each(|_| loss().map(drop)))?;
    lab.measure("testing", || (0..steps).try_for_each(|_| no_grad(loss).map(drop)))?;
    first.zero_grad();
    second.zero_grad();
    let leaked = lab.step("without the gradients") - start;
    let predicted = predicted!(exercise::leak_bytes(batch, inputs, width, steps));
    lab.expect_prediction("the leak", predicted, leaked)
}
