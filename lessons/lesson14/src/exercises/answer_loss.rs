//! Fix: a chat model is tuned on long prompts with short answers, and only the answers' tokens count
//! in the loss. The step needs nearly as much room as if every token counted.
//!
//! Target: the same loss and gradients. Over forward and backward, on top of the head and the
//! features, the peak is at most four times the answers' logits, three tensors like `features`, the
//! head's gradient and 4 KiB. The logits can be large. Do not change `features` in place.

use vramlings_engine::prelude::*;

/// `features` is `[tokens, width]`. `rows` says which of its rows are answers, and `targets` holds
/// the next token for each of those.
pub fn answer_loss(
    head: &nn::Linear,
    features: Tensor,
    rows: &Tensor,
    targets: &Tensor,
) -> Result<Tensor> {
    // TODO: the same loss, in far less room.
    let logits = head.forward(features)?;
    logits.index_select(0, rows)?.cross_entropy(targets)
}
