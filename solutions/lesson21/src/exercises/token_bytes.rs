//! The head saves its input, so there is one hidden state more than there are blocks.

pub const fn token_bytes(hidden: usize, blocks: usize, vocabulary: usize) -> usize {
    let hidden_states = (blocks + 1) * hidden * 2;
    let named_logits = vocabulary * 2;
    // The log-probabilities, their gradient, and the gradient of the logits.
    let loss_backward = 3 * vocabulary * 4;
    hidden_states + named_logits + loss_backward
}
