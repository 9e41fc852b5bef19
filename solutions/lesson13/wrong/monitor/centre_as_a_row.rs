//! Broadcasting hides that the centre has become a matrix.

use vramlings_engine::prelude::*;

pub struct Monitor {
    /// The running mean of the features.
    pub centre: Tensor,
    /// The direction in which the features vary most, refined a little at each step.
    pub axis: Tensor,
    /// The last step's penalty.
    pub penalty: f32,
}

impl Monitor {
    /// Runs forward and backward on `x`, and updates the three fields.
    pub fn train(&mut self, layer: &nn::Linear, x: Tensor) -> Result<()> {
        let features = layer.forward(x)?.tanh()?;
        let mean = features.clone().mean_dim(0, true)?;
        let centred = features.sub(&mean)?;
        self.centre = self.centre.clone().mul(0.9)?.add(mean.clone().mul(0.1)?)?.detach();

        let along = centred.clone().matmul(&self.axis)?;
        let pull = centred.clone().t()?.matmul(along)?;
        let length = pull.clone().pow(2.0)?.sum()?.sqrt()?;
        self.axis = pull.div(length)?.detach();

        let penalty = mean.pow(2.0)?.sum()?;
        self.penalty = penalty.item()?;
        penalty.sub(centred.pow(2.0)?.mean()?)?.backward()
    }
}
