//! The ops. Each one says what it computes, what it saves, and its gradient.
//!
//! A gradient is written from recorded ops, so that it can be differentiated in turn. It takes the
//! same steps as PyTorch's, in the same order, because its temporaries are part of the peak.
//! Whatever else is allocated only because PyTorch's kernels allocate it is in [`footprint`].

mod activation;
mod arithmetic;
mod attention;
mod batch_norm;
mod blas;
mod compare;
mod conv;
mod copy;
mod dropout;
mod entry;
pub(crate) mod footprint;
mod in_place;
mod index;
mod join;
mod layer_norm;
mod linear;
mod loss;
mod mask;
mod matmul;
mod maximum;
mod normalization;
mod pad;
mod parallel;
mod pool;
mod reduce;
mod reshape;
mod rms_norm;
mod slice;
mod softmax;
mod unary;
mod unfused_attention;
mod upsample;
mod view;
mod window;

pub use arithmetic::TensorOrNumber;
pub use attention::AttentionOptions;
pub(crate) use entry::{Op, Precision};
pub use window::Conv2dOptions;
