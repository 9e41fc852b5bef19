//! Fix: a weather model forecasts hour after hour, each from the forecast before. Its author knew
//! to detach `h` and `c`, and still it runs out of memory on long forecasts.
//!
//! Target: the same forecasts, computed on the device. Between calls the device holds exactly the
//! weights, the state and the latest forecast. The layers must stay trainable. Leave grad mode as
//! you found it.

use vramlings_engine::prelude::*;

pub struct Forecaster {
    pub lstm: nn::Lstm,
    pub head: nn::Linear,
    pub state: (Tensor, Tensor),
    /// The latest weather, measured or forecast: `[stations, readings]`.
    pub latest: Tensor,
}

impl Forecaster {
    pub fn next_hour(&mut self) -> Result<Vec<f32>> {
        // TODO: find what still ties this hour to all those before it.
        let (h, c) = self.lstm.step(self.latest.clone(), self.state.clone())?;
        self.latest = self.head.forward(h.clone())?;
        self.state = (h.detach(), c.detach());
        self.latest.to_vec()
    }
}
