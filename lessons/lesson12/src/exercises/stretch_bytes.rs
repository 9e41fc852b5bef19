//! Predict: what does a checkpointed model hold after forward?
//!
//! The model is `segments` segments of `layers` layers each. A layer is `Linear(width, width)` and
//! then `gelu`, and its weights need gradients. The input is `[batch, width]`.
//!
//! Each segment runs in a `checkpoint` of its own, except the last, which runs as usual: backward
//! needs its tensors at once, so forgetting them would gain nothing.
//!
//! Target: the bytes on top of the model while the program holds only the output, exactly.
//! Everything is `f32`, and the sizes need no rounding.

pub const fn stretch_bytes(batch: usize, width: usize, segments: usize, layers: usize) -> usize {
    // TODO: this is the figure without checkpoints.
    (1 + 2 * segments * layers) * batch * width * 4
}
