use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::{expect_rng_state, take_gradients};
use crate::exercises::stored_noise as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let passes = lab.count("passes", 16..=24, &[1]);
    let shape = [lab.size("height", 30..=60), lab.size("width", 40..=80)];
    let photo_bytes = lab.unit("tensor of the photo's size", shape[0] * shape[1] * 4);
    let scene = [Tensor::randn(&shape, &device)?.mul(lab.input_scale(50))?.requires_grad_()?];
    let photo = Tensor::rand(&shape, &device)?;

    let start = device.rng_state();
    let mut image = photo.zeros_like()?;
    for _ in 0..passes {
        image = image.add(photo.randn_like()?.add(&scene[0])?.sigmoid()?)?;
    }
    let loss = image.div(passes)?.sub(&photo)?.dropout(0.5)?.pow(2.0)?.mean()?;
    loss.backward()?;
    drop(loss);
    let (end, expected) = (device.rng_state(), take_gradients(&scene)?);
    device.set_rng_state(start);

    lab.read_only("an argument", [&scene[0], &photo]);
    lab.step("scene and photo");
    let fit = || exercise::fit_scene(&scene[0], &photo, passes);
    let ((), usage) = lab.measure("fitted", fit)?;
    lab.expect_peak("on top of the scene and the photo", 12 * photo_bytes, usage.peak)?;
    lab.expect_values("the scene's gradients", &expected, &take_gradients(&scene)?)?;
    // The jitter may wait on the host, even as plain numbers.
    let on_the_host = passes * photo.numel();
    lab.expect_on_device(on_the_host, usage)?;
    expect_rng_state(lab, end, &device)?;
    lab.expect_bytes("afterwards, on top of the scene and the photo", photo_bytes, usage.kept)?;

    device.set_rng_state(start);
    lab.expect_on_device(on_the_host, lab.expect_added(&scene, &expected, fit)?)
}
