//! Halves the bytes on the host, and loses the weights' last bits.

use vramlings_engine::prelude::*;

#[derive(Default)]
pub struct BestWeights {
    weights: nn::StateDict,
}

impl BestWeights {
    pub fn remember(&mut self, model: &nn::Sequential) -> Result<()> {
        let state = model.state_dict();
        let to_host = |(name, tensor): (&str, &Tensor)| {
            let small = tensor.clone().to_dtype(DType::F16)?.cpu()?;
            Ok((name.to_string(), small))
        };
        self.weights = state.iter().map(to_host).collect::<Result<_>>()?;
        Ok(())
    }

    pub fn restore(&self, model: &nn::Sequential) -> Result<()> {
        model.load_state_dict(&self.weights)
    }
}
