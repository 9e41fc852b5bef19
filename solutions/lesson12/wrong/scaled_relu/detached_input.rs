//! The layer learns, but those before it do not.

use vramlings_engine::prelude::*;

pub fn scaled_relu(layer: &nn::Linear, x: Tensor, scale: f32) -> Result<Tensor> {
    let mut features = layer.forward(x.detach())?;
    features.mul_(scale)?;
    features.relu_()?;
    Ok(features)
}
