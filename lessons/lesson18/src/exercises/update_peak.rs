//! Predict: what is the peak inside `AdamW::step`, in its default form and with `ForLoop`?
//!
//! ```text
//! table: Embedding(words, width)          trained; the first weight that is updated
//! body:  `layers` × Linear(width, width)  frozen, so it has no gradients
//! head:  Linear(width, classes)           trained; less than half the size of the table
//! ```
//!
//! No layer has a bias, and the optimizer was given every weight. Backward has finished, and the
//! batch and the loss are gone.
//!
//! Target: the most bytes that are allocated on the device during the step, the model included,
//! exactly. Everything is `f32`, and the sizes need no rounding.

pub const fn default_peak(words: usize, width: usize, layers: usize, classes: usize) -> usize {
    // TODO: in both functions. This is the usual rule of 16 bytes for each weight.
    16 * (words + layers * width + classes) * width
}

pub const fn for_loop_peak(words: usize, width: usize, layers: usize, classes: usize) -> usize {
    16 * (words + layers * width + classes) * width
}
