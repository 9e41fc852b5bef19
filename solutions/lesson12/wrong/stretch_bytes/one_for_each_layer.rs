//! `gelu` saves its input, and the next Linear its output.

pub const fn stretch_bytes(batch: usize, width: usize, segments: usize, layers: usize) -> usize {
    (segments + layers) * batch * width * 4
}
