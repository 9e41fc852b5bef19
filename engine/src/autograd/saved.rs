//! Tensors that are kept for backward. Every one is saved by [`Saved::tensor`], so that offloading,
//! checkpoints and a program's own hooks combine as they do in PyTorch.

use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;

use super::meta::AutogradMeta;
use super::mode::{is_grad_enabled, with};
use super::node::{Edge, Node, Task};
use crate::error::{bail, ensure};
use crate::tensor::TensorData;
use crate::{Result, Tensor};

thread_local! {
    /// The innermost hooks on this thread.
    static HOOKS: Cell<Option<Rc<dyn Hooks>>> = const { Cell::new(None) };
}

/// Decides what is kept in place of each tensor that is saved.
pub(super) trait Hooks {
    fn pack(&self, tensor: &Tensor) -> Result<Value>;
}

/// What hooks keep in place of a tensor.
pub(crate) trait Packed: Any {
    /// The values, with no graph.
    fn unpack(&self) -> Result<Tensor>;

    /// The tensor that this keeps alive, for `explain`.
    fn tensor(&self) -> Option<&Rc<TensorData>> {
        None
    }
}

pub(super) fn with_hooks<T>(hooks: Rc<dyn Hooks>, work: impl FnOnce() -> T) -> T {
    with(&HOOKS, Some(hooks), work)
}

/// PyTorch's `SavedVariable`.
pub(crate) struct Saved {
    /// What the tensor is to its op, such as "input".
    pub role: &'static str,
    pub value: Value,
    pub source: Source,
}

pub(crate) enum Value {
    /// It shares the tensor's storage but not its `grad_fn`, so a saved output makes no cycle.
    Tensor {
        data: Rc<TensorData>,
        version: u64,
    },
    Packed(Rc<dyn Packed>),
    Number,
    Released,
}

/// Where a saved tensor joins the graph again, which a gradient of a gradient needs.
pub(crate) enum Source {
    Constant,
    /// At the node's edge of this number.
    Input(usize),
    /// At the node itself.
    Output,
    Elsewhere(Edge),
}

impl Saved {
    pub fn tensor(role: &'static str, tensor: &Tensor, source: Source) -> Result<Saved> {
        tensor.require_usable_outside_inference("cannot be saved for backward")?;
        let hooks = HOOKS.take();
        HOOKS.set(hooks.clone());
        let value = hooks.map_or_else(|| Ok(Value::tensor(tensor)), |hooks| hooks.pack(tensor))?;
        Ok(Saved { role, value, source })
    }

    /// For hooks that keep a tensor as it is.
    pub(super) fn without_hooks(role: &'static str, tensor: &Tensor) -> Saved {
        Saved { role, value: Value::tensor(tensor), source: Source::Constant }
    }

    pub fn number() -> Saved {
        Saved { role: "number", value: Value::Number, source: Source::Constant }
    }

    pub fn release(&mut self) {
        (self.value, self.source) = (Value::Released, Source::Constant);
    }

    /// The tensor for `node`'s formula, linked to the graph if the formula is being recorded.
    pub fn unpack_for(&self, node: &Rc<Node>) -> Result<Option<Tensor>> {
        if matches!(self.value, Value::Number) {
            return Ok(None);
        }
        let tensor = self.unpack()?;
        let edge = match &self.source {
            Source::Constant => return Ok(Some(tensor)),
            Source::Input(input) => {
                node.contents.next[*input].as_ref().expect("it was found there")
            }
            Source::Output => &Edge { node: node.clone(), output: 0 },
            Source::Elsewhere(edge) => edge,
        };
        // A leaf comes back as a leaf in any case, because autocast caches the casts of leaves.
        let meta = match (&edge.node.contents.task, &self.value) {
            (Task::Accumulate(leaf), Value::Tensor { .. }) => {
                return Ok(Some(Tensor::from_data(leaf.clone())));
            }
            (Task::Accumulate(_), _) => AutogradMeta::Leaf(Rc::downgrade(&edge.node)),
            _ if is_grad_enabled() => AutogradMeta::Output(edge.clone()),
            _ => return Ok(Some(tensor)),
        };
        // A tensor of its own, or the node would hold itself through what it saved.
        let tensor = tensor.detach();
        tensor.set_autograd_meta(meta);
        Ok(Some(tensor))
    }

    /// The values, with no graph.
    pub fn unpack(&self) -> Result<Tensor> {
        match &self.value {
            Value::Tensor { data, version } => {
                let change = data.storage.last_write();
                ensure!(
                    data.storage.version() == *version,
                    ModifiedInPlace,
                    "its saved {} of shape {:?} was changed in place afterwards, by {} at {}",
                    self.role,
                    data.layout.shape.as_slice(),
                    change.op,
                    change.line
                );
                Ok(Tensor::from_data(data.clone()))
            }
            Value::Packed(packed) => packed.unpack(),
            Value::Number => unreachable!("a formula captures its numbers"),
            Value::Released => bail!(
                GraphFreed,
                "an earlier backward has freed its saved {}, so backward cannot run through it a \
                 second time. Is a tensor from an earlier step still part of this graph, or does \
                 this step go back through it twice?",
                self.role
            ),
        }
    }
}

impl Value {
    pub fn tensor(tensor: &Tensor) -> Value {
        let data = TensorData::new(tensor.storage().clone(), *tensor.layout(), None);
        Value::Tensor { data, version: tensor.storage().version() }
    }
}
