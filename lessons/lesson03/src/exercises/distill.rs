//! Fix: a small student learns to imitate a deep teacher. The teacher is in eval mode and its
//! output is detached, so no memory leaks. But the step's peak grows with the teacher's depth.
//!
//! Target: the same loss and the same gradients for the student, and none for the teacher. Both run
//! on the device. On top of the models and `x`, the peak is at most three of the teacher's hidden
//! activations. The teacher is still being trained elsewhere, so it must stay trainable. Clear no
//! gradients that are already there.

use vramlings_engine::prelude::*;

/// Runs backward for the student, and returns the loss.
pub fn distill(teacher: &nn::Sequential, student: &nn::Sequential, x: &Tensor) -> Result<f32> {
    // TODO: do the same in less room.
    let answer = student.forward(x.clone())?;
    let target = teacher.forward(x.clone())?.detach();
    let loss = answer.mse_loss(target)?;
    loss.backward()?;
    loss.item()
}
