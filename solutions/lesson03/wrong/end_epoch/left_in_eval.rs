//! Frees all that it should, but the next epoch would train in eval mode.

use vramlings_engine::prelude::*;

pub struct Trainer {
    pub model: nn::Sequential,
    pub optimizer: optim::Adam,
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
        self.last_prediction = None;
        self.optimizer.zero_grad();

        self.model.eval();
        Ok(())
    }
}
