//! Fix: a renderer averages many jittered passes over a scene, and is fitted to a photo. It already
//! runs backward pass by pass. But it keeps every pass's jitter, to use it again.
//!
//! Target: the same gradient for `scene`, computed on the device, and nothing else left allocated.
//! The device's random number generator is left as it is now, so that the next step gets new
//! numbers. On top of the arguments, the peak is at most 12 tensors of the photo's size. Add to any
//! gradient that `scene` already has.

use vramlings_engine::prelude::*;

/// `scene` is a leaf that requires a gradient, and has the shape of `photo`.
pub fn fit_scene(scene: &Tensor, photo: &Tensor, passes: usize) -> Result<()> {
    // TODO: get the same jitter twice without keeping it on the device.
    let render = |jitter: Tensor| scene.clone().add(jitter)?.sigmoid()?.div(passes);
    let (mut image, mut jitters) = (photo.zeros_like()?, Vec::new());
    for _ in 0..passes {
        let jitter = scene.randn_like()?;
        jitters.push(jitter.clone());
        image.add_(no_grad(|| render(jitter))?)?;
    }

    // Each step looks at a random half of the pixels.
    let image = image.requires_grad_()?;
    image.clone().sub(photo)?.dropout(0.5)?.pow(2.0)?.mean()?.backward()?;
    let gradient = image.grad().expect("backward has reached the image");

    for jitter in jitters {
        render(jitter)?.backward_with(BackwardOptions::new().gradient(&gradient))?;
    }
    Ok(())
}
