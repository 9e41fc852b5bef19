//! The last segment saves as usual.

pub const fn stretch_bytes(batch: usize, width: usize, segments: usize, _layers: usize) -> usize {
    (segments + 1) * batch * width * 4
}
