use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use super::two_layers;
use crate::exercises::diagnose as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.expect_from_any(State::GradMode);
    let device = lab.device()?;
    let batch = lab.size_in_steps("batch", 32..=64, 16);
    let pixels = lab.size_in_steps("pixels", 96..=160, 8);
    let hidden = lab.size_in_steps("hidden", 2 * pixels + 8..=2 * pixels + 64, 8);
    let findings = lab.size("findings", 4..=10);
    let scan_bytes = lab.unit("scan or field", batch * pixels * 4);
    let hidden_bytes = lab.unit("hidden activation", batch * hidden * 4);
    let scores_bytes = lab.unit("batch of scores", batch * findings * 4);

    let model = two_layers([pixels, hidden, findings], &device)?;
    let file = |least: f32| Tensor::rand(&[batch, pixels], &device)?.add(least)?.cpu();
    let files = [("dark", file(0.0)?), ("scan", file(1.0)?), ("flat", file(2.0)?)];
    let load = |name: &str| -> Result<Tensor> {
        let found = files.iter().find(|(known, _)| *known == name);
        let (_, file) = found.expect("the files are scan, dark and flat");
        Ok(file.clone().to(&device)?.named(name))
    };
    let watch = device.watch();
    let expected = {
        let scan = load("scan")?.sub(load("dark")?)?.div(load("flat")?.sub(load("dark")?)?)?;
        no_grad(|| model.forward(scan)?.cpu())?
    };
    let flops = watch.flops();

    lab.step("model");
    let (scores, usage) = lab.measure::<Tensor>("diagnose", || exercise::diagnose(&model, load))?;
    lab.expect_tensor("the scores", &expected.to(&device)?, &scores)?;
    lab.expect_work(flops, usage)?;
    // Only the model has to run on the device, not the calibration.
    lab.expect_on_device(4 * batch * pixels, usage)?;
    lab.expect_peak("on top of the model", scan_bytes + 2 * hidden_bytes, usage.peak)?;
    lab.expect_bytes("afterwards, on top of the model", scores_bytes, usage.kept)
}
