//! One segment's output is the next one's input, and counts once.

pub const fn stretch_bytes(batch: usize, width: usize, segments: usize, layers: usize) -> usize {
    (2 * segments - 1 + 2 * layers) * batch * width * 4
}
