//! One check for each exercise. They run against every answer, right or wrong.

vramlings_harness::exercises![token_bytes, low_rank, three_casts, micro_batches, soft_targets];

use vramlings_engine::prelude::*;
use vramlings_harness::{Lab, Verdict, take_gradients};

/// Each tensor's gradient by itself, so that a small one is not lost beside a large one.
fn take_each_gradient(tensors: &[Tensor]) -> Result<Vec<Vec<f32>>> {
    tensors.chunks(1).map(take_gradients).collect()
}

fn expect_gradients(lab: &Lab, expected: &[Vec<f32>], tensors: &[Tensor]) -> Verdict {
    let actual = take_each_gradient(tensors)?;
    expected.iter().zip(&actual).try_for_each(|(a, b)| lab.expect_values("the gradients", a, b))
}

/// Random labels below `vocabulary`, with −100 at each position for which `counts` is false.
fn labels_where(
    shape: &[usize],
    vocabulary: usize,
    device: &Device,
    counts: impl Fn(usize) -> bool,
) -> Result<Tensor> {
    let mut labels = Tensor::randint(vocabulary, shape, device)?.to_indices()?;
    for (position, label) in labels.iter_mut().enumerate() {
        *label = if counts(position) { *label } else { -100 };
    }
    Tensor::from_indices(&labels, shape, device)
}
