//! Every chunk's graph waits for backward.

use vramlings_engine::prelude::*;

const CHUNK: usize = 16;

pub struct Model {
    pub hidden: Tensor,
    pub head: Tensor,
}

pub fn distillation_loss(student: &Model, teacher: &Model, labels: &Tensor) -> Result<Tensor> {
    let tokens = labels.numel();
    let mut total = Tensor::zeros(&[], labels.device())?;
    for start in (0..tokens).step_by(CHUNK) {
        let rows = |all: &Tensor| all.clone().narrow(0, start, CHUNK.min(tokens - start));
        let (hidden, teacher_hidden) = (rows(&student.hidden)?, rows(&teacher.hidden)?);
        let inputs = [&hidden, &student.head, &teacher_hidden, &teacher.head, &rows(labels)?];
        total = total.add(summed_loss(&inputs.map(Tensor::clone))?)?;
    }
    total.div(labels.clone().ne(-100)?.sum()?)
}

fn summed_loss(inputs: &[Tensor]) -> Result<Tensor> {
    let given = inputs[0].clone().linear(&inputs[1], None)?.log_softmax(1)?;
    let wanted = inputs[2].clone().linear(&inputs[3], None)?.softmax(1)?;
    let losses = given.mul(wanted)?.sum_dim(1, false)?.neg()?;
    losses.masked_fill(&inputs[4].clone().eq(-100)?, 0.0)?.sum()
}
