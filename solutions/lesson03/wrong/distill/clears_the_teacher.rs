//! Throws away the gradients of the teacher's own training.

use vramlings_engine::prelude::*;

pub fn distill(teacher: &nn::Sequential, student: &nn::Sequential, x: &Tensor) -> Result<f32> {
    let answer = student.forward(x.clone())?;
    let target = no_grad(|| teacher.forward(x.clone()))?;
    let loss = answer.mse_loss(target)?;
    loss.backward()?;
    teacher.zero_grad();
    loss.item()
}
