//! Fix: a saliency map shows how much each pixel adds to a model's score. It is the score's
//! gradient with respect to the image, times the image. The caller keeps every map in a list, and
//! each one costs three times what it should.
//!
//! Target: a map that is kept holds exactly its own bytes, on the device. The model is frozen, so
//! its weights get no gradients. Do not change `images` in place.

use vramlings_engine::prelude::*;

/// For `images` of shape `[batch, pixels]`, the maps in the same shape.
pub fn saliency(model: &nn::Sequential, images: Tensor) -> Result<Tensor> {
    // TODO: return the same values, holding nothing else.
    let images = images.requires_grad_()?;
    model.forward(images.clone())?.sum()?.backward()?;
    let gradient = images.grad().expect("backward has reached the images");
    gradient.mul(images)
}
