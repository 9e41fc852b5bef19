//! Throws away the gradient that the scene had from another photo.

use vramlings_engine::prelude::*;

pub fn fit_scene(scene: &Tensor, photo: &Tensor, passes: usize) -> Result<()> {
    let render = |jitter: Tensor| scene.clone().add(jitter)?.sigmoid()?.div(passes);
    scene.clear_grad();
    let start = scene.device().rng_state();
    let mut image = photo.zeros_like()?;
    for _ in 0..passes {
        let jitter = scene.randn_like()?;
        image.add_(no_grad(|| render(jitter))?)?;
    }

    // Each step looks at a random half of the pixels.
    let image = image.requires_grad_()?;
    image.clone().sub(photo)?.dropout(0.5)?.pow(2.0)?.mean()?.backward()?;
    let gradient = image.grad().expect("backward has reached the image");

    let end = scene.device().rng_state();
    scene.device().set_rng_state(start);
    for _ in 0..passes {
        render(scene.randn_like()?)?.backward_with(BackwardOptions::new().gradient(&gradient))?;
    }
    scene.device().set_rng_state(end);
    Ok(())
}
