//! Reverse-mode differentiation, with a graph that holds what PyTorch's holds.
//!
//! An op's output points to a node. A node points to the nodes that made the op's inputs, and holds
//! the tensors that its gradient's formula needs. So one live tensor holds everything that was saved
//! on the way to it, until backward has run through there.

mod accumulate;
mod autocast;
mod backward;
mod checkpoint;
mod custom;
mod detached;
mod formula;
mod graph_task;
mod holds;
mod hooks;
mod meta;
mod mode;
mod node;
mod record;
mod saved;
mod view;

pub(crate) use autocast::SuspendedAutocast;
pub use autocast::{Autocast, autocast};
pub use backward::{BackwardOptions, grad};
pub use checkpoint::checkpoint;
pub use custom::{Context, Function};
pub use detached::Detached;
pub(crate) use formula::Backward;
pub(crate) use holds::{Link, Object};
pub use hooks::{save_on_cpu, saved_tensors_hooks};
pub(crate) use meta::AutogradMeta;
pub(crate) use mode::is_in_backward;
pub use mode::{
    enable_grad, inference_mode, is_grad_enabled, is_inference_mode_enabled, no_grad,
    set_grad_enabled,
};
pub use node::live_graph_nodes;
pub(crate) use node::nodes_made;
pub(crate) use record::Recorder;
pub(crate) use view::View;
