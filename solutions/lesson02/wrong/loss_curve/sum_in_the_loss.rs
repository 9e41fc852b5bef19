//! Adds the log's entry to the caller's loss, in place, and copies that.

use vramlings_engine::prelude::*;

pub struct LossCurve {
    losses: Tensor,
    recorded: isize,
}

impl LossCurve {
    pub fn new(steps: usize, device: &Device) -> Result<LossCurve> {
        Ok(LossCurve { losses: Tensor::zeros(&[steps], device)?, recorded: 0 })
    }

    pub fn record(&mut self, loss: Tensor) -> Result<()> {
        let mut place = self.losses.clone().select(0, self.recorded)?;
        let mut sum = loss.detach();
        sum.add_(&place)?;
        place.copy_(sum)?;
        self.recorded += 1;
        Ok(())
    }

    pub fn finish(self) -> Result<Tensor> {
        Ok(self.losses)
    }
}
