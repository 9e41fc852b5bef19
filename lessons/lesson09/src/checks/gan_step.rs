use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, State, Verdict};

use super::{two_layers, weight_bytes, weight_values};
use crate::exercises::gan_step as exercise;

const STEPS: usize = 3;

pub fn check(lab: &Lab) -> Verdict {
    lab.promise(State::Frozen);
    let device = lab.device()?;
    let batch = lab.size("batch", 8..=16);
    let codes = lab.size("codes", 20..=40);
    let hidden = lab.size("hidden", 50..=80);
    let pixels = lab.size("pixels", 90..=130);
    let new_gan = || {
        let generator = two_layers([codes, hidden, pixels], &device)?;
        let critic = two_layers([pixels, hidden, 1], &device)?;
        let generator_optimizer = optim::Sgd::new(generator.parameters(), 0.1)?;
        let critic_optimizer = optim::Sgd::new(critic.parameters(), 0.1)?;
        Ok::<_, Error>(exercise::Gan { generator, critic, generator_optimizer, critic_optimizer })
    };
    let real = || Tensor::rand(&[batch, pixels], &device);
    let noise = || Tensor::randn(&[batch, codes], &device);

    let start = device.rng_state();
    let mut plain = new_gan()?;
    let untrained = [weight_values(&plain.generator)?, weight_values(&plain.critic)?];
    for _ in 0..STEPS {
        plain_step(&mut plain, real()?, noise()?)?;
    }
    let expected =
        [updates(&plain.generator, &untrained[0])?, updates(&plain.critic, &untrained[1])?];
    drop(plain);
    device.set_rng_state(start);

    let mut gan = new_gan()?;
    let weights = weight_bytes(&gan.generator) + weight_bytes(&gan.critic);
    lab.may_change([gan.generator.parameters(), gan.critic.parameters()].concat());
    lab.step("networks");
    for step in 1..=STEPS {
        let (real, noise) = (real()?, noise()?);
        lab.read_only("an argument", [&real, &noise]);
        lab.measure(format!("step {step}"), || gan.step(real, noise))?;
        lab.expect_bytes("after a step", weights, device.memory_allocated())?;
    }
    lab.expect_values(
        "the generator's updates",
        &expected[0],
        &updates(&gan.generator, &untrained[0])?,
    )?;
    lab.expect_values("the critic's updates", &expected[1], &updates(&gan.critic, &untrained[1])?)
}

/// How far each weight has moved. Beside the weights, a wrong update can look like rounding.
fn updates(network: &dyn Module, untrained: &[f32]) -> Result<Vec<f32>> {
    Ok(weight_values(network)?.iter().zip(untrained).map(|(now, then)| now - then).collect())
}

fn plain_step(gan: &mut exercise::Gan, real: Tensor, noise: Tensor) -> Result<()> {
    let score = |images| gan.critic.forward(images)?.mean();
    let fake = gan.generator.forward(noise)?;
    gan.critic.zero_grad();
    score(fake.clone().detach())?.sub(score(real)?)?.backward()?;
    gan.critic_optimizer.step()?;
    gan.generator.zero_grad();
    score(fake)?.neg()?.backward()?;
    gan.generator_optimizer.step()
}
