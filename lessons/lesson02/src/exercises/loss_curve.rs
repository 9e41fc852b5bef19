//! Fix: a training run logs every step's loss, to plot afterwards. The losses are detached, and
//! still the log costs 128 times their size.
//!
//! `item` would make the program wait for the GPU at every step, so `record` must not read a value
//! or go to the host.
//!
//! Target: after each `record`, the log holds no graph, and on the device at most what one tensor
//! of `steps` numbers takes. Once it is full, it holds exactly that. Do not change a loss in place.
//! If you switch grad mode, put it back as it was.

use vramlings_engine::prelude::*;

// TODO: keep the same losses in less memory. The fields are yours to change.
pub struct LossCurve {
    losses: Vec<Tensor>,
}

impl LossCurve {
    /// A log for a run of `steps` steps on `device`.
    pub fn new(steps: usize, device: &Device) -> Result<LossCurve> {
        let _ = device;
        Ok(LossCurve { losses: Vec::with_capacity(steps) })
    }

    /// Logs the next step's loss, a scalar on the device. Backward has run through it.
    pub fn record(&mut self, loss: Tensor) -> Result<()> {
        self.losses.push(loss.detach());
        Ok(())
    }

    /// All the losses in order, of shape `[steps]`, on the device. Called after the last step.
    pub fn finish(self) -> Result<Tensor> {
        Tensor::stack(&self.losses, 0)
    }
}
