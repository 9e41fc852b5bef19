use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use super::two_layers;
use crate::exercises::gallery as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.expect_from_any(State::GradMode);
    let device = lab.device()?;
    let batch = lab.size_in_steps("batch", 32..=96, 32);
    let pixels = lab.size_in_steps("pixels", 100..=180, 8);
    let hidden = lab.size_in_steps("hidden", 256..=384, 16);
    let width = lab.size_in_steps("width", 16..=32, 4);
    lab.unit("batch of photos", batch * pixels * 4);
    lab.unit("hidden activation", batch * hidden * 4);
    let embeddings_bytes = lab.unit("batch of embeddings", batch * width * 4);

    let encoder = two_layers([pixels, hidden, width], &device)?;
    let (mut gallery, _) =
        lab.measure::<exercise::Gallery>("encoder", || Ok(exercise::Gallery::default()))?;
    let mut readings = vec![device.memory_allocated()];
    let mut expected = Vec::new();
    for album in 1..=5 {
        let photos = Tensor::rand(&[batch, pixels], &device)?;
        let watch = device.watch();
        expected.push(no_grad(|| encoder.forward(photos.clone())?.cpu())?);
        let flops = watch.flops();
        lab.read_only("the photos", [&photos]);
        let ((), usage) = lab.measure(format!("add {album}"), || gallery.add(&encoder, photos))?;
        lab.expect_work(flops, usage)?;
        readings.push(device.memory_allocated());
    }
    lab.expect_growth("batch", embeddings_bytes, &readings)?;

    let query = Tensor::randn(&[width], &device)?;
    let expected = Tensor::cat(&expected, 0)?.to(&device)?.matmul(&query)?;
    lab.read_only("the query", [&query]);
    let host = Device::cpu().watch();
    let (similarities, _) = lab.measure::<Tensor>("search", || gallery.similarities(&query))?;
    lab.require(
        host.bytes_read() < batch * width,
        "The search fetched the embeddings from the host.",
    )?;
    lab.expect_tensor("the similarities", &expected, &similarities)
}
