//! Layers, and the traits that make a model of them.
//!
//! A clone of a layer is another handle to the same parameters, as a clone of a tensor is.

mod checkpoint;
mod conv;
mod data_parallel;
mod dropout;
mod embedding;
mod hook;
mod linear;
mod lstm;
mod mode;
mod module;
mod norm;
mod parameter;
mod sequential;
mod state_dict;

pub use checkpoint::checkpoint_layer;
pub use conv::Conv2d;
pub use data_parallel::DataParallel;
pub use dropout::Dropout;
pub use embedding::Embedding;
pub use hook::{HookHandle, Hooked};
pub use linear::Linear;
pub use lstm::Lstm;
pub use mode::Mode;
pub use module::{Layer, Module, Parts};
pub use norm::{BatchNorm, LayerNorm, RmsNorm};
pub use parameter::Parameter;
pub use sequential::{Gelu, Relu, Sequential, Sigmoid, Silu, Tanh};
pub use state_dict::StateDict;
