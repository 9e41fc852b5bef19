//! A detached loss shares its storage, so updating the average overwrites the caller's loss.

use std::collections::HashMap;

use vramlings_engine::prelude::*;

#[derive(Default)]
pub struct Balancer {
    averages: HashMap<&'static str, Tensor>,
}

impl Balancer {
    pub fn balance(&mut self, task: &'static str, loss: Tensor) -> Result<Tensor> {
        let latest = loss.clone().detach();
        let average = match self.averages.remove(task) {
            Some(mut average) => {
                average.add_(latest.sub(&average)?.mul(0.1)?)?;
                average
            }
            None => latest,
        };
        self.averages.insert(task, average.clone());
        loss.div(average)
    }
}
