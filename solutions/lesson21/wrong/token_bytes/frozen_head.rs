//! A trained head saves its input.

pub const fn token_bytes(hidden: usize, blocks: usize, vocabulary: usize) -> usize {
    2 * hidden * blocks + 14 * vocabulary
}
