//! The output is right once, but the caller's layer has changed.

use vramlings_engine::prelude::*;

pub fn scaled_relu(layer: &nn::Linear, x: Tensor, scale: f32) -> Result<Tensor> {
    for mut weight in layer.parameters() {
        no_grad(|| weight.mul_(scale))?;
    }
    let mut features = layer.forward(x)?;
    features.relu_()?;
    Ok(features)
}
