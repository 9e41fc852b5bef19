//! Build: shard the state of SGD with momentum. Most of this model is one embedding table, so dealing
//! whole weights out to the ranks, as the chapter did, would leave nearly all the state on one of them.
//!
//! Target: after every step, every rank has the same whole weights as it has now. Between steps, each
//! of the N ranks holds exactly 1/N of the weights' bytes on top of the weights. The rows of every
//! weight divide evenly among the ranks. The arithmetic stays on the device.

use vramlings_engine::prelude::*;

use crate::group::Group;

const MOMENTUM: f32 = 0.9;
const LEARNING_RATE: f32 = 0.1;

// TODO: this is right, but every rank keeps all the velocities.
pub struct Momentum {
    velocities: Vec<Tensor>,
}

impl Momentum {
    pub fn new(weights: &[Tensor], _group: &Group) -> Result<Momentum> {
        let mut velocities = Vec::new();
        for weight in weights {
            velocities.push(weight.zeros_like()?);
        }
        Ok(Momentum { velocities })
    }

    /// `gradients` come from this rank's own batch, one for each weight, and may be overwritten. The
    /// step uses their mean over all the ranks. No tensor here has a graph or needs a gradient.
    pub fn step(
        &mut self,
        weights: &mut [Tensor],
        gradients: Vec<Tensor>,
        group: &Group,
    ) -> Result<()> {
        for (index, mut gradient) in gradients.into_iter().enumerate() {
            group.all_reduce(&mut gradient)?;
            let velocity = &mut self.velocities[index];
            velocity.mul_(MOMENTUM)?;
            velocity.add_(gradient.div(group.size() as f32)?)?;
            weights[index].sub_(velocity.clone().mul(LEARNING_RATE)?)?;
        }
        Ok(())
    }
}
