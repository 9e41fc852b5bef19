use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use super::{expect_rng_state, take_gradients, with_dropout};
use crate::exercises::average_error as exercise;

pub fn check(lab: &Lab) -> Verdict {
    let device = lab.device()?;
    let passes = lab.count("passes", 14..=20, &[1]);
    let batch = lab.size("batch", 64..=96);
    let pixels = lab.size("pixels", 100..=160);
    let picture_bytes = lab.unit("tensor of the pictures' size", batch * pixels * 4);
    let encoder = with_dropout([pixels, 24, 8], &device)?;
    let decoder = nn::Linear::new(8, pixels, &device)?;
    let weight_bytes = lab.step("models");
    let pictures = Tensor::rand(&[batch, pixels], &device)?;

    let (start, watch) = (device.rng_state(), device.watch());
    let loss = {
        let code = encoder.forward(pictures.clone())?;
        let error = |_| decoder.forward(code.randn_like()?.add(&code)?)?.mse_loss(&pictures);
        let loss =
            Tensor::stack(&(0..passes).map(error).collect::<Result<Vec<_>>>()?, 0)?.mean()?;
        loss.backward()?;
        loss.item()?
    };
    let (end, flops) = (device.rng_state(), watch.flops());
    let expected = [take_gradients(&encoder.parameters())?, take_gradients(&decoder.parameters())?];
    device.set_rng_state(start);

    lab.read_only("the pictures", [&pictures]);
    lab.step("pictures");
    let train = || exercise::average_error(&encoder, &decoder, pictures.clone(), passes);
    let (actual, usage) = lab.measure::<f32>("trained", train)?;
    lab.expect_peak("on top of the models and the pictures", 10 * picture_bytes, usage.peak)?;
    lab.expect_values(
        "the encoder's gradients",
        &expected[0],
        &take_gradients(&encoder.parameters())?,
    )?;
    lab.expect_values(
        "the decoder's gradients",
        &expected[1],
        &take_gradients(&decoder.parameters())?,
    )?;
    lab.expect_values("the losses", &[loss], &[actual])?;
    lab.expect_work(flops, usage)?;
    let times = usage.flops as f64 / flops as f64;
    lab.require(
        usage.flops <= flops,
        format!(
            "The gradients are right, but took {times:.1} times the arithmetic. Something runs \
             more often than it did."
        ),
    )?;
    expect_rng_state(lab, end, &device)?;
    lab.expect_bytes(
        "afterwards, on top of the models and the pictures",
        weight_bytes,
        usage.kept,
    )?;

    device.set_rng_state(start);
    let weights = [encoder.parameters(), decoder.parameters()].concat();
    lab.expect_added(&weights, &expected.concat(), train).map(drop)
}
