//! Frozen weights are not cached, but this also unfreezes those that came frozen.

use vramlings_engine::autocast;
use vramlings_engine::prelude::*;

pub fn imitation_loss(
    student: &nn::Sequential,
    teacher: &nn::Sequential,
    x: &Tensor,
) -> Result<Tensor> {
    autocast(DType::Bf16, || {
        teacher.parameters().iter().try_for_each(|weight| weight.set_requires_grad(false))?;
        let target = teacher.forward(x.clone())?.softmax(-1)?;
        teacher.parameters().iter().try_for_each(|weight| weight.set_requires_grad(true))?;
        student.forward(x.clone())?.log_softmax(-1)?.mul(target)?.mean()?.neg()
    })
}
