//! Takes it that nothing will be trained after `restore`.

use vramlings_engine::prelude::*;

#[derive(Default)]
pub struct BestWeights {
    weights: nn::StateDict,
}

impl BestWeights {
    pub fn remember(&mut self, model: &nn::Sequential) -> Result<()> {
        self.weights = model.state_dict().to(&Device::cpu())?;
        Ok(())
    }

    pub fn restore(&self, model: &nn::Sequential) -> Result<()> {
        model.eval();
        model.load_state_dict(&self.weights)
    }
}
