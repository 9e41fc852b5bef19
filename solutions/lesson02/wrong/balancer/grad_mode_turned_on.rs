//! Turns recording on in the middle of a validation that had it off.

use std::collections::HashMap;

use vramlings_engine::prelude::*;

#[derive(Default)]
pub struct Balancer {
    averages: HashMap<&'static str, Tensor>,
}

impl Balancer {
    pub fn balance(&mut self, task: &'static str, loss: Tensor) -> Result<Tensor> {
        set_grad_enabled(false);
        let latest = loss.clone().copy()?;
        let average = match self.averages.remove(task) {
            Some(old) => old.mul(0.9)?.add(latest.mul(0.1)?)?,
            None => latest,
        };
        self.averages.insert(task, average.clone());
        set_grad_enabled(true);
        loss.div(average)
    }
}
