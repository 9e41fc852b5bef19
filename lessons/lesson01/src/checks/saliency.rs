use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use super::two_layers;
use crate::exercises::saliency as exercise;

pub fn check(lab: &Lab) -> Verdict {
    // The images may be made to need a gradient. The weights are looked at below.
    lab.allow_change(State::Frozen);
    let device = lab.device()?;
    let batch = lab.size("batch", 10..=40);
    let pixels = lab.size("pixels", 100..=200);
    let hidden = lab.size("hidden", 230..=290);
    let map_bytes = lab.unit("tensor of the images' shape", batch * pixels * 4);
    lab.unit("hidden activation", batch * hidden * 4);

    let model = two_layers([pixels, hidden, 1], &device)?;
    model.parameters().iter().try_for_each(|weight| weight.set_requires_grad(false))?;
    let mut readings = vec![lab.step("model")];
    let (mut maps, mut expected) = (Vec::new(), Vec::new());
    for index in 1..=5 {
        let images = Tensor::rand(&[batch, pixels], &device)?;
        let watch = device.watch();
        expected.push(gradient_times_input(&model, &images)?);
        let flops = watch.flops();
        lab.read_only("the images", [&images]);
        let (map, usage) =
            lab.measure::<Tensor>(format!("map {index}"), || exercise::saliency(&model, images))?;
        lab.expect_work(flops, usage)?;
        maps.push(map);
        readings.push(device.memory_allocated());
    }
    lab.expect_growth("batch", map_bytes, &readings)?;
    let is_frozen = !model.parameters().iter().any(Tensor::requires_grad);
    lab.require(is_frozen, "The model came frozen, and was left trainable.")?;
    for (map, expected) in maps.iter().zip(expected) {
        lab.expect_tensor(
            "the maps",
            &Tensor::from_slice(&expected, &[batch, pixels], &device)?,
            map,
        )?;
    }
    Ok(())
}

fn gradient_times_input(model: &nn::Sequential, images: &Tensor) -> Result<Vec<f32>> {
    let leaf = images.clone().copy()?.requires_grad_()?;
    model.forward(leaf.clone())?.sum()?.backward()?;
    leaf.grad().expect("backward reaches the leaf").mul(images)?.to_vec()
}
