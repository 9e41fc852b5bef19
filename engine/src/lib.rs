//! A small autograd engine that allocates the same GPU bytes as PyTorch.
//!
//! ```
//! use vramlings_engine::prelude::*;
//!
//! let device = Device::from_env()?;
//! let weight = Tensor::randn(&[512, 512], &device)?.requires_grad_()?;
//! let loss = weight.clone().exp()?.mean()?;
//! // The weight, the output that `exp` saved for backward, and the loss.
//! assert_eq!(device.memory_allocated(), MIB + MIB + 512);
//! drop(loss);
//! assert_eq!(device.memory_allocated(), MIB);
//! # Ok::<(), Error>(())
//! ```
//!
//! Read it from the bottom up: `allocator`, `device`, `tensor`, `autograd`, `ops`, then [`nn`] and
//! [`optim`]. Ops decide what is allocated; a `backend` only computes. [`explain`] tells who holds
//! each byte, and `measure` counts what the checks ask about.

#![warn(missing_docs)]

// So that unit tests can share the integration tests' training program.
#[cfg(test)]
extern crate self as vramlings_engine;

mod allocator;
pub mod autograd;
mod backend;
mod bytes;
mod call;
mod device;
mod dtype;
mod error;
pub mod explain;
mod layout;
mod measure;
pub mod nn;
mod open;
mod ops;
pub mod optim;
mod tensor;

pub use allocator::{Allocation, DryAllocator, MemoryStats, Segment, SegmentBlock};
pub use autograd::{
    Autocast, BackwardOptions, Context, Detached, Function, autocast, checkpoint, enable_grad,
    inference_mode, is_grad_enabled, is_inference_mode_enabled, live_graph_nodes, no_grad,
    save_on_cpu, saved_tensors_hooks, set_grad_enabled,
};
pub use bytes::{Bytes, GIB, KIB, MIB};
pub use device::{Action, Backend, Card, Device, DeviceBuilder, RealCard, RngState};
pub use dtype::DType;
pub use error::{Error, ErrorKind, Result};
pub use layout::MAX_DIMS;
pub use measure::{Census, Changes, Event, Held, History, Watch};
pub use ops::{AttentionOptions, Conv2dOptions, TensorOrNumber};
pub use tensor::Tensor;

/// What nearly every program needs: `use vramlings_engine::prelude::*;`
pub mod prelude {
    pub use crate::nn::{self, Layer, Module};
    pub use crate::optim::{self, Optimizer};
    pub use crate::{
        Backend, BackwardOptions, DType, Detached, Device, Error, ErrorKind, GIB, KIB, MIB, Result,
        Tensor, is_grad_enabled, no_grad, set_grad_enabled,
    };
}
