//! Fix: this layer's output is so large that the card has no room for two of them during forward.
//! Someone made both ops in-place, and forward fits now. But backward ends in an error.
//!
//! Target: the same output, and a backward that gives the right gradients. On top of the arguments,
//! forward peaks at no more than one and a half outputs. Do not change `x` or the weights in place.
//! `x` needs a gradient too.

use vramlings_engine::prelude::*;

/// `scale` times the ReLU of the layer's output. `scale` is above 0.
pub fn scaled_relu(layer: &nn::Linear, x: Tensor, scale: f32) -> Result<Tensor> {
    // TODO: let backward work, without a second tensor of this size.
    let mut features = layer.forward(x)?;
    features.relu_()?;
    features.mul_(scale)?;
    Ok(features)
}
