//! Fix: a GAN draws large samples between its training steps, and needs all the room that it can
//! get for them. But between steps it takes twice the bytes of its two networks.
//!
//! Target: after each `step`, the device holds exactly the weights (plain SGD has no state). Both
//! networks get the same updates as now, computed on the device, and stay trainable. Do not change
//! `real` or `noise` in place. The first step finds every weight trainable, and without a gradient.

use vramlings_engine::prelude::*;

pub struct Gan {
    pub generator: nn::Sequential,
    pub critic: nn::Sequential,
    pub generator_optimizer: optim::Sgd,
    pub critic_optimizer: optim::Sgd,
}

impl Gan {
    /// Trains the critic to tell real from fake, and then the generator to fool it.
    pub fn step(&mut self, real: Tensor, noise: Tensor) -> Result<()> {
        // TODO: leave nothing behind, and change no update.
        self.critic_optimizer.zero_grad();
        let fake = no_grad(|| self.generator.forward(noise.clone()))?;
        let gap = self.critic.forward(fake)?.mean()?.sub(self.critic.forward(real)?.mean()?)?;
        gap.backward()?;
        self.critic_optimizer.step()?;

        self.generator_optimizer.zero_grad();
        self.critic.forward(self.generator.forward(noise)?)?.mean()?.neg()?.backward()?;
        self.generator_optimizer.step()?;
        Ok(())
    }
}
