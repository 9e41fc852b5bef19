//! Predict: how many bytes does each token add to the peak? With this figure and the weights, you
//! know the largest batch that a card can take.
//!
//! The model has `blocks` blocks, each in a checkpoint. What goes into a block and what comes out of
//! it is `[tokens, hidden]`, in `bf16`. The last block's output goes straight into the head, a linear
//! layer in `bf16` with `vocabulary` outputs. Unlike the chapter's head, this one is *trained*.
//!
//! ```text
//! let logits = hidden_states.linear(&head, None)?;
//! logits.clone().to_dtype(DType::F32)?.cross_entropy(&labels)?.backward()?;
//! ```
//!
//! The variable `logits` lives until backward is over, and no variable holds a hidden state. The
//! vocabulary is large, so the peak is in the backward of the loss.
//!
//! Target: the bytes for each token at that peak, exactly, without the labels.

pub const fn token_bytes(hidden: usize, blocks: usize, vocabulary: usize) -> usize {
    // TODO: this counts the checkpoints' inputs and one tensor of logits. Add what is missing.
    2 * hidden * blocks + 2 * vocabulary
}
