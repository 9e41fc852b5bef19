use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::take_gradients;
use crate::exercises::normed_stack as exercise;

const BLOCKS: usize = 12;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let batch = lab.size("batch", 120..=180);
    let width = lab.size("width", 20..=32);
    let activation_bytes = lab.unit("activation", batch * width * 4);

    let (mut blocks, mut model) = (Vec::new(), nn::Sequential::new());
    for _ in 0..BLOCKS {
        let block = nn::Sequential::new()
            .then(nn::Linear::without_bias(width, width, &device)?)
            .then(nn::BatchNorm::new(width, &device)?)
            .then(nn::Tanh);
        model = model.then(block.clone());
        blocks.push(block);
    }
    let x = Tensor::randn(&[batch, width], &device)?;
    let target = Tensor::randn(&[batch, width], &device)?;
    let (start, watch) = (model.state_dict().to(&Device::cpu())?, device.watch());
    let expected = model.forward(x.clone())?.mse_loss(&target)?;
    expected.backward()?;
    let flops = watch.flops();
    // The gradients stay where they are, so the same batch doubles them.
    let mut expected_gradients = Vec::new();
    for gradient in model.parameters().iter().filter_map(Tensor::grad) {
        expected_gradients.extend(gradient.mul(2.0)?.to_vec()?);
    }
    let expected_statistics = running_statistics(&model)?;
    model.load_state_dict(&start)?;
    // Only the running statistics may change.
    lab.may_change(model.state_dict().iter().map(|(_, tensor)| tensor));
    lab.read_only("the weights", model.parameters());
    lab.read_only("an argument", [&x, &target]);
    lab.step("model, gradients and arguments");

    let (loss, usage) = lab.measure::<f32>("learn", || exercise::learn(&blocks, &x, &target))?;
    lab.expect_peak("of forward and backward", 18 * activation_bytes, usage.peak)?;
    lab.expect_bytes("afterwards, on top of what was there", 0, usage.kept)?;
    lab.expect_values("the losses", &[expected.item()?], &[loss])?;
    lab.expect_values("the gradients", &expected_gradients, &take_gradients(&model.parameters())?)?;
    lab.expect_values(
        "the running statistics",
        &expected_statistics,
        &running_statistics(&model)?,
    )?;
    lab.expect_work(flops, usage)?;
    // Enough for a snapshot of the running statistics as plain numbers.
    lab.expect_on_device(BLOCKS * 4 * width, usage)
}

fn running_statistics(model: &nn::Sequential) -> Result<Vec<f32>> {
    let mut values = Vec::new();
    for (_, tensor) in model.state_dict().iter().filter(|(name, _)| name.contains("running")) {
        values.extend(tensor.to_vec()?);
    }
    Ok(values)
}
