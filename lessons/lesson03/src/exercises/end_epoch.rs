//! Fix: between two epochs, a large validation run needs every byte that training can spare. This
//! trainer tries to make room, and frees nothing.
//!
//! Target: after `end_epoch`, the device holds exactly the weights and Adam's state. The next epoch
//! trains just as it would have done, and after each `step` its prediction is there to be shown. Do
//! not change a batch in place. Leave the model in training mode.

use vramlings_engine::prelude::*;

pub struct Trainer {
    pub model: nn::Sequential,
    pub optimizer: optim::Adam,
    /// For a live preview of the epoch in progress.
    pub last_prediction: Option<Tensor>,
}

impl Trainer {
    pub fn step(&mut self, x: Tensor, target: Tensor) -> Result<()> {
        self.optimizer.zero_grad();
        let prediction = self.model.forward(x)?;
        prediction.clone().mse_loss(target)?.backward()?;
        self.last_prediction = Some(prediction);
        self.optimizer.step()
    }

    pub fn end_epoch(&mut self) -> Result<()> {
        // TODO: let go of all that the next epoch does not need.
        if let Some(prediction) = self.last_prediction.take() {
            self.last_prediction = Some(prediction.detach());
        }
        Ok(())
    }
}
