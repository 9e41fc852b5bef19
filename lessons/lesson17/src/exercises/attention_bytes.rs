//! Predict: what do the attention calls of a model hold after forward?
//!
//! Each of the `layers` layers makes its own queries, keys and values in `bf16`, and calls fused
//! attention once. The queries are `[batch, heads, length, size]`. The keys and the values have
//! only `key_heads` heads, and are passed as they are. All three need gradients.
//!
//! Every call gets the same `bool` mask of shape `[batch, 1, length, length]`.
//!
//! Target: the bytes on top of that mask while the program holds only each call's output, exactly.
//! Count only what attention saves. The sizes need no rounding, but remember the two small blocks.

pub const fn attention_bytes(
    layers: usize,
    batch: usize,
    heads: usize,
    key_heads: usize,
    length: usize,
    size: usize,
) -> usize {
    // TODO: this is what attention written out by hand would save, with no mask.
    layers * batch * length * (2 * (heads + key_heads) * size + heads * length) * 2
}
