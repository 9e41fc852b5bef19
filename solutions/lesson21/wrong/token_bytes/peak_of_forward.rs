//! Forward has two `f32` tensors of the logits' shape, and backward has three.

pub const fn token_bytes(hidden: usize, blocks: usize, vocabulary: usize) -> usize {
    2 * hidden * (blocks + 1) + 10 * vocabulary
}
