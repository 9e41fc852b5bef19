//! Writes the new state and forecast over the old ones.

use vramlings_engine::prelude::*;

pub struct Forecaster {
    pub lstm: nn::Lstm,
    pub head: nn::Linear,
    pub state: (Tensor, Tensor),
    pub latest: Tensor,
}

impl Forecaster {
    pub fn next_hour(&mut self) -> Result<Vec<f32>> {
        no_grad(|| {
            let (h, c) = self.lstm.step(self.latest.clone(), self.state.clone())?;
            self.state.0.copy_(&h)?;
            self.state.1.copy_(c)?;
            self.latest.copy_(self.head.forward(h)?)?;
            self.latest.to_vec()
        })
    }
}
