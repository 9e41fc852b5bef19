//! The variable keeps the `bf16` logits.

pub const fn token_bytes(hidden: usize, blocks: usize, vocabulary: usize) -> usize {
    2 * hidden * (blocks + 1) + 12 * vocabulary
}
