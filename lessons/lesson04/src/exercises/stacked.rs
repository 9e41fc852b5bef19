//! Fix: a second layer was put under this model, and backward began to complain about a freed
//! graph. `retain_graph` stopped the complaint. Now every window takes more time and more memory.
//!
//! Target: each call adds its window's gradients to both layers, and they stop at the window's
//! first step. The states' values carry on. Between calls the device holds exactly the weights,
//! their gradients and the two states. Do not change `xs` or `targets` in place.

use vramlings_engine::prelude::*;

pub struct Stacked {
    pub lower: nn::Lstm,
    pub upper: nn::Lstm,
    pub lower_state: (Tensor, Tensor),
    pub upper_state: (Tensor, Tensor),
}

impl Stacked {
    /// Runs forward and backward on the next window, `[steps, batch, inputs]`. Returns the loss.
    pub fn train_on(&mut self, xs: Tensor, targets: Tensor) -> Result<f32> {
        // TODO: let no graph outlive this call.
        let (hidden, lower_state) = self.lower.forward(xs, self.lower_state.clone())?;
        let (outputs, (h, c)) = self.upper.forward(hidden, self.upper_state.clone())?;
        self.lower_state = lower_state;
        self.upper_state = (h.detach(), c.detach());
        let loss = outputs.mse_loss(targets)?;
        loss.backward_with(BackwardOptions::new().retain_graph(true))?;
        loss.item()
    }
}
