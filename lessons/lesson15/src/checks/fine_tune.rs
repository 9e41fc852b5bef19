use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::deep;
use crate::exercises::fine_tune as exercise;

const STEPS: usize = 14;

pub fn check(lab: &Lab) -> Verdict {
    lab.name_no_holders();
    let device = lab.device()?;
    let width = lab.size_in_steps("width", 48..=64, 4);
    let easiest = lab.size("easiest batch", 3..=10);
    let unit = lab.unit("unit", width * width * 4);
    let backbone = deep(12, width, &device)?;
    let head = nn::Linear::without_bias(width, width, &device)?;
    let load = |step: usize| {
        let x = Tensor::randn(&[width, width], &device)?;
        Ok::<_, Error>((x.randn_like()?, x.mul(if step == easiest { 0.1 } else { 1.0 })?))
    };
    let weight = || head.weight.get().detach().cpu();

    let (start, rng, watch) =
        (head.state_dict().to(&Device::cpu())?, device.rng_state(), device.watch());
    let mut optimizer = optim::Sgd::new(head.parameters(), 20.0)?;
    let (mut losses, mut weights, mut drift) = (Vec::new(), vec![weight()?], 0.0);
    for step in 0..STEPS {
        let (x, target) = load(step)?;
        let loss = head.forward(backbone.forward(x)?.detach())?.mse_loss(target)?;
        loss.backward()?;
        optimizer.step()?;
        optimizer.zero_grad();
        losses.push(loss.item()?);
        weights.push(weight()?);
        drift += weight()?.mse_loss(&weights[0])?.item()?;
    }
    let flops = watch.flops();
    let lowest = (0..STEPS).min_by(|&a, &b| losses[a].total_cmp(&losses[b])).unwrap_or(0);
    head.load_state_dict(&start)?;
    device.set_rng_state(rng);

    lab.read_only("the backbone's weights", backbone.parameters());
    let models = lab.step("models");
    let batches = (0..STEPS).map(|step| {
        lab.step(format!("before batch {}", step + 1));
        load(step)
    });
    let ((actual_losses, actual_drift, best), usage) = lab
        .measure::<(Vec<f32>, f32, nn::StateDict)>("report", || {
            let report = exercise::fine_tune(&backbone, &head, batches)?;
            Ok((report.losses, report.drift, report.best))
        })?;
    lab.expect_peak("on top of the two models", 12 * unit, usage.peak)?;
    lab.expect_values("the losses", &losses, &actual_losses)?;
    lab.expect_values("the drifts", &[drift], &[actual_drift])?;
    let best_weights = best.get("weight").map_or(Ok(Vec::new()), Tensor::to_vec)?;
    lab.expect_values("the best weights", &weights[lowest].to_vec()?, &best_weights)?;
    lab.expect_tensor("the trained weights", &weights[STEPS], &weight()?)?;
    lab.expect_work(flops, usage)?;
    // The drift may be worked out on the host, and the best weights kept there.
    lab.expect_on_device(4 * STEPS * width * width, usage)?;
    drop(best);
    lab.expect_bytes("once the report is dropped", 0, lab.step("dropped") - models)
}
