use vramlings_engine::Bytes;
use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict};

use crate::exercises::denoiser as exercise;

pub fn check(lab: &Lab) -> Verdict {
    lab.name_no_holders();
    let device = lab.device()?;
    let batch = lab.size("batch", 20..=40);
    let pixels = lab.size("pixels", 60..=90);
    let width = lab.size("width", 30..=50);
    let layers = || {
        Ok::<_, Error>((
            nn::Linear::new(pixels, width, &device)?,
            nn::Linear::new(width, pixels, &device)?,
        ))
    };
    let load = || {
        let clean = Tensor::rand(&[batch, pixels], &device)?;
        Ok::<_, Error>((clean.randn_like()?.mul(0.3)?.add(&clean)?, clean))
    };

    let (start, watch) = (device.rng_state(), device.watch());
    let (expected, energy) = by_the_book(layers()?, load)?;
    let flops = watch.flops() / STEPS;
    device.set_rng_state(start);

    let (encoder, decoder) = layers()?;
    let at_rest = lab.step("weights") + lab.unit("scalar", 4);
    lab.may_change([encoder.parameters(), decoder.parameters()].concat());
    let (mut denoiser, _) = lab.measure::<exercise::Denoiser>("new", || {
        exercise::Denoiser::new(encoder, decoder, &device)
    })?;
    let (mut readings, mut losses, mut graph_nodes) = (Vec::new(), Vec::new(), 0);
    let watch = device.watch();
    for step in 1..=STEPS {
        let (noisy, clean) = load()?;
        lab.read_only("the batch", [&noisy, &clean]);
        let (loss, usage) =
            lab.measure::<f32>(format!("step {step}"), || denoiser.train(noisy, clean))?;
        lab.expect_work(flops, usage)?;
        losses.push(loss);
        graph_nodes = usage.graph_nodes;
        readings.push(device.memory_allocated());
    }
    lab.expect_growth("step", 0, &readings)?;
    lab.expect_bytes("between steps", at_rest, device.memory_allocated())?;
    lab.require(
        graph_nodes <= 0,
        format!(
            "The device is flat, but each step leaves {graph_nodes} more graph nodes on the host."
        ),
    )?;
    let copied = watch.bytes_read() / STEPS as usize;
    lab.require(
        copied <= A_FEW_NUMBERS,
        format!("The device is flat, but each step copies {} to the host.", Bytes(copied)),
    )?;
    lab.expect_values("the losses", &expected, &losses)?;
    lab.expect_values("the energies", &[energy], &[Tensor::item(&denoiser.energy)?])
}

const STEPS: u64 = 5;
const A_FEW_NUMBERS: usize = 64;

/// The losses and the energy.
fn by_the_book(
    (encoder, decoder): (nn::Linear, nn::Linear),
    load: impl Fn() -> Result<(Tensor, Tensor)>,
) -> Result<(Vec<f32>, f32)> {
    let mut optimizer =
        optim::Sgd::new([encoder.parameters(), decoder.parameters()].concat(), 2.0)?;
    let (mut losses, mut energy) = (Vec::new(), 0.0);
    for _ in 0..STEPS {
        let (noisy, clean) = load()?;
        let code = encoder.forward(noisy)?;
        energy += code.clone().pow(2.0)?.mean()?.item()?;
        // The values of a tanh, with nine tenths of its slope and a tenth of the identity's.
        let squashed = code.clone().tanh()?;
        let mix = squashed.clone().mul(0.9)?.add(code.mul(0.1)?)?;
        let squashed = mix.clone().add(squashed.sub(mix)?.detach())?;
        let loss = decoder.forward(squashed)?.mse_loss(clean)?;
        loss.backward()?;
        optimizer.step()?;
        optimizer.zero_grad();
        losses.push(loss.item()?);
    }
    Ok((losses, energy))
}
