//! Predict: what does this graph hold under autocast?
//!
//! ```text
//! let loss = autocast(DType::Bf16, || {
//!     let h = widen.forward(x.clone())?;       // Linear(width, hidden), without a bias
//!     let h = norm.forward(h)?.gelu()?;        // LayerNorm(hidden)
//!     head.forward(h)?.cross_entropy(&labels)  // Linear(hidden, classes), without a bias
//! })?;
//! ```
//!
//! `x` is `[tokens, width]` of `f32`, and needs no gradient. The weights are `f32`, and need one.
//!
//! Target: the bytes after the block, on top of the layers, `x` and `labels`, exactly. The loss
//! takes a block of 512 bytes, and so does the divisor that it saves. No other size needs rounding.

pub const fn mixed_bytes(tokens: usize, width: usize, hidden: usize, classes: usize) -> usize {
    // TODO: this supposes that autocast halves every activation, and does nothing else.
    tokens * (width + 3 * hidden + classes) * 2 + 2 * 512
}
