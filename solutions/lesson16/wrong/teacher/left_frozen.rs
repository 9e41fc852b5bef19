//! Frozen weights are not cached, but this teacher is still being trained.

use vramlings_engine::autocast;
use vramlings_engine::prelude::*;

pub fn imitation_loss(
    student: &nn::Sequential,
    teacher: &nn::Sequential,
    x: &Tensor,
) -> Result<Tensor> {
    for weight in teacher.parameters() {
        weight.set_requires_grad(false)?;
    }
    autocast(DType::Bf16, || {
        let target = teacher.forward(x.clone())?.softmax(-1)?;
        student.forward(x.clone())?.log_softmax(-1)?.mul(target)?.mean()?.neg()
    })
}
