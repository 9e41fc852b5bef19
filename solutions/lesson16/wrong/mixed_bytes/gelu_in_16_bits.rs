//! `gelu` is in neither of autocast's lists, and the norm hands it `f32`.

pub const fn mixed_bytes(tokens: usize, width: usize, hidden: usize, classes: usize) -> usize {
    tokens * (2 * width + 8 * hidden + 6 * classes + 8) + 2 * hidden * classes + 1024
}
