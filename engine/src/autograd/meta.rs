//! A tensor's place in the graph, which PyTorch calls its `AutogradMeta`.

use std::rc::{Rc, Weak};

use super::mode::is_inference_mode_enabled;
use super::node::{Contents, Edge, Node, Task};
use crate::call::Call;
use crate::error::ensure;
use crate::tensor::TensorData;
use crate::{Result, Tensor};

#[derive(Clone, Default)]
pub(crate) enum AutogradMeta {
    /// It needs no gradient.
    #[default]
    None,
    /// It needs a gradient, and no recorded op made it. Its node owns it, so this link is weak.
    Leaf(Weak<Node>),
    /// A recorded op made it.
    Output(Edge),
}

impl TensorData {
    pub fn requires_grad(&self) -> bool {
        !matches!(*self.autograd_meta.borrow(), AutogradMeta::None)
            || self.view.as_ref().is_some_and(|view| view.base.requires_grad())
    }

    pub fn is_leaf_with_grad(&self) -> bool {
        matches!(*self.autograd_meta.borrow(), AutogradMeta::Leaf(_))
    }
}

impl Tensor {
    /// Whether ops on this tensor record a graph.
    pub fn requires_grad(&self) -> bool {
        self.data().requires_grad()
    }

    /// Makes this tensor a leaf whose gradient backward collects.
    ///
    /// ```
    /// # use vramlings_engine::prelude::*;
    /// # let device = Device::from_env()?;
    /// let x = Tensor::ones(&[2], &device)?.requires_grad_()?;
    /// x.clone().mul(3.0)?.sum()?.backward()?;
    /// assert_eq!(x.grad().unwrap().to_vec()?, [3.0, 3.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn requires_grad_(self) -> Result<Tensor> {
        let _call = Call::enter("requires_grad_");
        self.set_requires_grad(true)?;
        Ok(self)
    }

    /// Freezes or thaws a leaf, such as a parameter.
    #[track_caller]
    pub fn set_requires_grad(&self, requires_grad: bool) -> Result<()> {
        let _call = Call::enter("set_requires_grad");
        if let Some(name) = self.grad_fn() {
            ensure!(
                requires_grad,
                Invalid,
                "this tensor is no leaf, as {name} made it; use `detach`"
            );
        } else if !requires_grad {
            self.set_autograd_meta(AutogradMeta::None);
        } else if !self.data().is_leaf_with_grad() {
            self.require_float()?;
            self.require_usable_outside_inference("cannot require a gradient")?;
            self.set_autograd_meta(AutogradMeta::Leaf(Weak::new()));
        }
        Ok(())
    }

    /// The name of the graph node that made this tensor, if it has one.
    ///
    /// ```
    /// # use vramlings_engine::prelude::*;
    /// # let device = Device::from_env()?;
    /// let x = Tensor::ones(&[2], &device)?.requires_grad_()?;
    /// assert_eq!(x.grad_fn(), None);
    /// assert_eq!(x.exp()?.grad_fn(), Some("ExpBackward0"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn grad_fn(&self) -> Option<&'static str> {
        self.follow_base();
        match &*self.data().autograd_meta.borrow() {
            AutogradMeta::Output(edge) => Some(edge.node.name),
            _ => None,
        }
    }

    /// A handle to what backward has collected for this leaf.
    #[track_caller]
    pub fn grad(&self) -> Option<Tensor> {
        let _call = Call::enter("grad");
        self.data().grad.borrow().clone().map(Tensor::from_data)
    }

    /// Lets go of the gradient, as `x.grad = None` does.
    pub fn clear_grad(&self) {
        self.data().grad.take();
    }

    /// The same storage without the graph. It copies nothing.
    ///
    /// ```
    /// # use vramlings_engine::prelude::*;
    /// # let device = Device::from_env()?;
    /// let x = Tensor::ones(&[512, 512], &device)?.requires_grad_()?;
    /// let y = x.clone().exp()?.exp()?;
    /// assert_eq!(device.memory_allocated(), 3 * MIB);
    /// let y = y.detach();
    /// assert_eq!(device.memory_allocated(), 2 * MIB);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use = "`detach` returns a new handle, and leaves the tensor's other handles as they are"]
    #[track_caller]
    pub fn detach(self) -> Tensor {
        let _call = Call::enter("detach");
        self.alias(*self.layout())
    }

    /// `refusal` says what a tensor that was made in inference mode cannot do elsewhere.
    pub(crate) fn require_usable_outside_inference(&self, refusal: &str) -> Result<()> {
        ensure!(
            !self.storage().is_inference.get() || is_inference_mode_enabled(),
            Invalid,
            "a tensor that {} at {} made in `inference_mode` {refusal}; use a `copy` of it",
            self.storage().made.op,
            self.storage().made.line
        );
        Ok(())
    }

    /// Where this tensor's gradient goes.
    pub(super) fn edge(&self) -> Option<Edge> {
        self.follow_base();
        match &mut *self.data().autograd_meta.borrow_mut() {
            AutogradMeta::None => None,
            AutogradMeta::Output(edge) => Some(edge.clone()),
            AutogradMeta::Leaf(shared) => {
                let node = shared.upgrade().unwrap_or_else(|| {
                    let task = Task::Accumulate(self.data().clone());
                    Node::new("AccumulateGrad", &[self], Contents { task, ..Contents::default() })
                });
                *shared = Rc::downgrade(&node);
                Some(Edge { node, output: 0 })
            }
        }
    }

    pub(super) fn set_autograd_meta(&self, meta: AutogradMeta) {
        self.data().autograd_meta.replace(meta);
    }
}
