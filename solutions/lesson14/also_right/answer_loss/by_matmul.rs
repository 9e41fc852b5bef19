//! Multiplies by the head's weight itself.

use vramlings_engine::prelude::*;

/// `features` is `[tokens, width]`. `rows` says which of its rows are answers, and `targets` holds
/// the next token for each of those.
pub fn answer_loss(
    head: &nn::Linear,
    features: Tensor,
    rows: &Tensor,
    targets: &Tensor,
) -> Result<Tensor> {
    features.index_select(0, rows)?.matmul(head.weight.get().t()?)?.cross_entropy(targets)
}
