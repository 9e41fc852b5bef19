use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, take_gradients};

use super::{TOLERANCE, TypeProbe, expect_f32_weights, square_layer, weight_values};
use crate::exercises::fine_tune as exercise;

const TINY: f32 = 1.0 / 4096.0;
const OVERFLOWING: &str = "large gradients";

/// Each job's name, the size of its values, and its learning rate. Stale casts of the weights show
/// in the first. In the second, unscaled gradients underflow, and 16-bit weights lose the updates.
/// In the third, a scaler must remember that it has overflowed.
const JOBS: [(&str, f32, f32); 3] = [
    ("large updates", 1.0, 1.0),
    ("tiny gradients", TINY, 1e-4 / (TINY * TINY)),
    (OVERFLOWING, 1.0, 1e-4),
];

pub fn check(lab: &Lab) -> Verdict {
    lab.set_tolerance(TOLERANCE);
    let device = lab.device()?;
    let batch = lab.size("batch", 104..=128);
    let width = lab.size("width", 10..=12);
    let activation_bytes = lab.unit("f32 activation", batch * width * 4);

    for (job, size, learning_rate) in JOBS {
        let (mut model, probe) = (nn::Sequential::new(), TypeProbe::default());
        for _ in 0..8 {
            model = model.then(square_layer(width, &device)?).then(probe.clone()).then(nn::Tanh);
        }
        let x = Tensor::randn(&[batch, width], &device)?.mul(size)?;
        let target =
            if job == OVERFLOWING { far_target(&model, &x)? } else { x.randn_like()?.mul(size)? };
        let (start, before) = (model.state_dict().to(&Device::cpu())?, weight_values(&model)?);
        let changes = || -> Result<Vec<f32>> {
            Ok(weight_values(&model)?.iter().zip(&before).map(|(now, was)| now - was).collect())
        };

        let watch = device.watch();
        let expected_losses = in_f32(&model, &x, &target, learning_rate)?;
        let (flops, mut expected_changes) = (watch.flops(), changes()?);
        model.load_state_dict(&start)?;
        probe.forget();
        lab.may_change(model.parameters());
        lab.read_only("the batch", [&x, &target]);
        lab.step(format!("{job}: arguments"));

        let (losses, usage) = lab.measure::<Vec<f32>>(format!("{job}: trained"), || {
            exercise::fine_tune(&model, &x, &target, learning_rate)
        })?;
        lab.expect_peak("on top of the arguments", 9 * activation_bytes, usage.peak)?;
        expect_f32_weights(lab, &model)?;
        lab.expect_bytes("after training, on top of the arguments", 0, usage.kept)?;
        probe.expect(lab, "The model", DType::F16)?;
        if job == OVERFLOWING {
            // The steps are so small that they are all alike, and one of them may be skipped.
            let taken = (3.0 * largest(&changes()?) / largest(&expected_changes)).round();
            lab.require(
                taken >= 2.0,
                format!("In the job with {job}, more than one step was lost to an overflow."),
            )?;
            expected_changes.iter_mut().for_each(|change| *change *= taken.min(3.0) / 3.0);
        }
        let what = format!("in the job with {job}, the changes of the weights");
        lab.expect_values(&what, &expected_changes, &changes()?)?;
        lab.expect_values(
            &format!("in the job with {job}, the losses"),
            &expected_losses,
            &losses,
        )?;
        lab.expect_work(flops, usage)?;
    }
    Ok(())
}

/// A target for which the largest gradient is 1.4. That overflows `f16` at a scaler's first scale
/// of 65,536, and fits at half of it.
fn far_target(model: &nn::Sequential, x: &Tensor) -> Result<Tensor> {
    let output = model.forward(x.clone())?;
    output.clone().mse_loss(output.clone().detach().add(x)?)?.backward()?;
    let gradient = largest(&take_gradients(&model.parameters())?);
    output.detach().add(x.clone().mul(1.4 / gradient)?)
}

fn largest(values: &[f32]) -> f32 {
    values.iter().fold(0.0, |most, value| most.max(value.abs()))
}

fn in_f32(model: &nn::Sequential, x: &Tensor, target: &Tensor, rate: f32) -> Result<Vec<f32>> {
    let mut optimizer = optim::Sgd::new(model.parameters(), rate)?;
    let step = |_| {
        let loss = model.forward(x.clone())?.mse_loss(target)?;
        loss.backward()?;
        optimizer.step()?;
        optimizer.zero_grad();
        loss.item()
    };
    (0..3).map(step).collect()
}
