//! `eval` frees nothing, and whoever trains the teacher next finds its dropout turned off.

use vramlings_engine::prelude::*;
use vramlings_engine::{autocast, inference_mode};

pub fn imitation_loss(
    student: &nn::Sequential,
    teacher: &nn::Sequential,
    x: &Tensor,
) -> Result<Tensor> {
    teacher.eval();
    autocast(DType::Bf16, || {
        let target = inference_mode(|| teacher.forward(x.clone())?.softmax(-1))?.copy()?;
        student.forward(x.clone())?.log_softmax(-1)?.mul(target)?.mean()?.neg()
    })
}
