//! Outside autocast nothing is cached, but the largest model loses the speed of 16 bits.

use vramlings_engine::autocast;
use vramlings_engine::prelude::*;

pub fn imitation_loss(
    student: &nn::Sequential,
    teacher: &nn::Sequential,
    x: &Tensor,
) -> Result<Tensor> {
    let target = no_grad(|| teacher.forward(x.clone())?.softmax(-1))?;
    autocast(DType::Bf16, || {
        student.forward(x.clone())?.log_softmax(-1)?.mul(target)?.mean()?.neg()
    })
}
