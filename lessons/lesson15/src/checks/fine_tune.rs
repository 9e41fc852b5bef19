use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use super::deep;
use crate::exercises::fine_tune as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.name_no_holders();
    let device = lab.device()?;
    let width = lab.size_in_steps("width", 48..=64, 4);
    let steps = lab.count("batches", 14..=14, &[0, 1]);
    let easiest = lab.count("easiest batch", 3..=10, &[0, 0, 13]);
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
    for step in 0..steps {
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
    let lowest = (0..steps).min_by(|&a, &b| losses[a].total_cmp(&losses[b]));
    head.load_state_dict(&start)?;
    device.set_rng_state(rng);

    lab.may_change(head.parameters());
    // The backbone is never trained again, so it may be frozen and lose its gradients.
    lab.allow_change(State::Frozen);
    lab.allow_change(State::Gradients);
    lab.read_only("the backbone's weights", backbone.parameters());
    let models = lab.step("models");
    let batches = (0..steps).map(|step| {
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
    match lowest {
        None => lab.expect_values("the best weights", &[], &best_weights)?,
        // No step has rounded anything yet, so the snapshot must be exact.
        Some(0) => lab.expect_exactly("the best weights", &weights[0].to_vec()?, &best_weights)?,
        Some(step) => {
            lab.expect_values("the best weights", &weights[step].to_vec()?, &best_weights)?
        }
    }
    lab.expect_tensor("the trained weights", &weights[steps], &weight()?)?;
    lab.expect_trainable("head", &head.parameters())?;
    lab.expect_work(flops, usage)?;
    // The drift may be worked out on the host, and the best weights kept there.
    lab.expect_on_device(4 * steps.max(1) * width * width, usage)?;
    drop(best);
    lab.expect_bytes("once the report is dropped", 0, lab.step("dropped") - models)
}
