//! A teacher that came in eval mode leaves in training mode.

use vramlings_engine::prelude::*;
use vramlings_engine::{Autocast, autocast};

pub fn imitation_loss(
    student: &nn::Sequential,
    teacher: &nn::Sequential,
    x: &Tensor,
) -> Result<Tensor> {
    autocast(Autocast::new(DType::Bf16).cache_enabled(false), || {
        teacher.eval();
        let target = no_grad(|| teacher.forward(x.clone())?.softmax(-1))?;
        teacher.train();
        student.forward(x.clone())?.log_softmax(-1)?.mul(target)?.mean()?.neg()
    })
}
