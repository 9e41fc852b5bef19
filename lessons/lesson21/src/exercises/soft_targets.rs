//! Build: in distillation, a student learns to give the probabilities that a frozen teacher gives. So
//! there are two sets of logits, and the card has no room for even one.
//!
//! Target: the same loss, with a graph that gives the student the same gradients when the caller runs
//! backward. On top of the arguments, forward and backward together peak at no more than one tensor of
//! `[tokens, vocabulary]`. There are over a hundred tokens, and the logits may be large numbers.

use vramlings_engine::prelude::*;

/// The end of a language model: hidden states `[tokens, width]`, and a head `[vocabulary, width]`. Both
/// of the student's need a gradient, and neither of the teacher's does.
pub struct Model {
    pub hidden: Tensor,
    pub head: Tensor,
}

/// The cross-entropy between the teacher's probabilities and the student's. It is the mean over the
/// tokens whose label is not −100, and the labels have no other use here.
pub fn distillation_loss(student: &Model, teacher: &Model, labels: &Tensor) -> Result<Tensor> {
    // TODO: this is right, but has several tensors of all the logits at once.
    let wanted = teacher.hidden.clone().linear(&teacher.head, None)?.softmax(1)?;
    let given = student.hidden.clone().linear(&student.head, None)?.log_softmax(1)?;
    let losses = given.mul(wanted)?.sum_dim(1, false)?.neg()?;
    let total = losses.masked_fill(&labels.clone().eq(-100)?, 0.0)?.sum()?;
    total.div(labels.clone().ne(-100)?.sum()?)
}
