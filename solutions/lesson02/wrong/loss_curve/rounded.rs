//! Rounds each loss to 16 bits on its way into the log.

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
        place.copy_(loss.detach().to_dtype(DType::F16)?.to_dtype(DType::F32)?)?;
        self.recorded += 1;
        Ok(())
    }

    pub fn finish(self) -> Result<Tensor> {
        Ok(self.losses)
    }
}
