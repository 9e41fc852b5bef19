//! Fix: a training step keeps an eye on its features. It runs backward every time and has no list,
//! yet it grows. The check will not say who holds the memory: ask `device.explain()`.
//!
//! Target: after each step, nothing is left but the gradients and the monitor's two vectors, on the
//! device, and no graph piles up on the host. The gradients and all three fields stay the same. Do
//! not change `x` in place. Gradients that the layer already has are added to.

use vramlings_engine::prelude::*;

pub struct Monitor {
    /// The running mean of the features.
    pub centre: Tensor,
    /// The direction in which the features vary most, refined a little at each step.
    pub axis: Tensor,
    /// The last step's penalty.
    pub penalty: f32,
}

// TODO: find who holds memory from step to step, and make it let go.
impl Monitor {
    /// Runs forward and backward on `x`, and updates the three fields.
    pub fn train(&mut self, layer: &nn::Linear, x: Tensor) -> Result<()> {
        let features = layer.forward(x)?.tanh()?;
        let mean = features.clone().mean_dim(0, false)?;
        let centred = features.sub(&mean)?;
        self.centre = self.centre.clone().mul(0.9)?.add(mean.clone().mul(0.1)?)?;

        let along = centred.clone().matmul(&self.axis)?;
        let pull = centred.clone().t()?.matmul(along)?;
        let length = pull.clone().pow(2.0)?.sum()?.sqrt()?;
        self.axis = pull.div(length)?;

        let penalty = mean.pow(2.0)?.sum()?;
        self.penalty = penalty.item()?;
        penalty.sub(centred.pow(2.0)?.mean()?)?.backward()
    }
}
