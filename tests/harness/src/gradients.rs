//! Reading gradients, so that a check can compare two runs.

use vramlings_engine::nn::Module;
use vramlings_engine::{Result, Tensor};

use crate::{Lab, Usage, Verdict};

impl Lab {
    /// Calls the answer once more, from gradients of 1, to which it must add the `expected` ones.
    #[track_caller]
    pub fn expect_added<T>(
        &self,
        weights: &[Tensor],
        expected: &[f32],
        answer: impl FnOnce() -> Result<T>,
    ) -> Verdict<Usage> {
        weights.iter().try_for_each(|weight| weight.clone().sum()?.backward())?;
        let (_, usage) = self.measure("again, with gradients to add to", answer)?;
        let sums: Vec<f32> = expected.iter().map(|gradient| 1.0 + gradient).collect();
        let what = "the sums of the old and new gradients";
        self.expect_values(what, &sums, &take_gradients(weights)?).map(|()| usage)
    }
}

/// Every weight's gradient, end to end. A weight without one adds nothing.
pub fn gradients(model: &dyn Module) -> Result<Vec<f32>> {
    let each = model.parameters().into_iter().filter_map(|weight| Some(weight.grad()?.to_vec()));
    Ok(each.collect::<Result<Vec<_>>>()?.concat())
}

/// Reads the gradients, one after another, and lets them go. A missing one reads as zeros.
pub fn take_gradients(weights: &[Tensor]) -> Result<Vec<f32>> {
    let mut values = Vec::new();
    for weight in weights {
        values.extend(match weight.grad() {
            Some(gradient) => gradient.to_vec()?,
            None => vec![0.0; weight.numel()],
        });
        weight.clear_grad();
    }
    Ok(values)
}
