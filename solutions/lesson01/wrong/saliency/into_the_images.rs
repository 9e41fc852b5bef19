//! The map takes the place of the caller's images.

use vramlings_engine::prelude::*;

pub fn saliency(model: &nn::Sequential, images: Tensor) -> Result<Tensor> {
    let images = images.requires_grad_()?;
    model.forward(images.clone())?.sum()?.backward()?;
    let gradient = images.grad().expect("backward has reached the images");
    let mut map = images.detach();
    map.mul_(gradient)?;
    Ok(map)
}
