//! A view keeps the whole velocity.

use vramlings_engine::prelude::*;

use crate::group::Group;

const MOMENTUM: f32 = 0.9;
const LEARNING_RATE: f32 = 0.1;

pub struct Momentum {
    velocities: Vec<Tensor>,
}

impl Momentum {
    pub fn new(weights: &[Tensor], group: &Group) -> Result<Momentum> {
        let mut velocities = Vec::new();
        for weight in weights {
            let rows = weight.shape()[0] / group.size();
            velocities.push(weight.zeros_like()?.narrow(0, 0, rows)?);
        }
        Ok(Momentum { velocities })
    }

    pub fn step(
        &mut self,
        weights: &mut [Tensor],
        gradients: Vec<Tensor>,
        group: &Group,
    ) -> Result<()> {
        for (index, gradient) in gradients.into_iter().enumerate() {
            let gradient = group.reduce_scatter(&gradient)?;
            let velocity = &mut self.velocities[index];
            velocity.mul_(MOMENTUM)?;
            velocity.add_(gradient.div(group.size() as f32)?)?;
            let change = velocity.clone().mul(LEARNING_RATE)?;
            weights[index].sub_(group.all_gather(&change)?)?;
        }
        Ok(())
    }
}
