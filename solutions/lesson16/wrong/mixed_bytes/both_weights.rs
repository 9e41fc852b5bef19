//! The first Linear's input needs no gradient, so the cast of its weight is not saved.

pub const fn mixed_bytes(tokens: usize, width: usize, hidden: usize, classes: usize) -> usize {
    tokens * (2 * width + 10 * hidden + 6 * classes + 8) + 2 * hidden * (width + classes) + 1024
}
