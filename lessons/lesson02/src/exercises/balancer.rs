//! Fix: a model learns several tasks whose losses differ in size, so each loss is divided by its
//! own moving average. Training steps stay flat. But held-out batches are balanced too, with no
//! backward, and with each of those memory grows.
//!
//! Target: the same results, and the same gradients from them. Between steps the balancer holds no
//! graph, and on the device at most one scalar (512 B) for each task. The caller may still have a
//! loss, so never change one in place. If you switch grad mode, put it back as it was.

use std::collections::HashMap;

use vramlings_engine::prelude::*;

#[derive(Default)]
pub struct Balancer {
    averages: HashMap<&'static str, Tensor>,
}

impl Balancer {
    /// Updates the task's average, and divides by it. For backward, the average is a constant.
    pub fn balance(&mut self, task: &'static str, loss: Tensor) -> Result<Tensor> {
        // TODO: remember the average, and nothing else.
        let latest = loss.clone();
        let average = match self.averages.remove(task) {
            Some(old) => old.mul(0.9)?.add(latest.mul(0.1)?)?,
            None => latest,
        };
        self.averages.insert(task, average.clone());
        loss.div(average.detach())
    }
}
