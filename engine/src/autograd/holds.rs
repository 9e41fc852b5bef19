//! Who owns whom: every `Rc` between tensors, nodes and storage, in one place.

use std::any::Any;
use std::rc::Rc;

use super::checkpoint::{Frame, Placeholder};
use super::meta::AutogradMeta;
use super::node::{Node, Task};
use super::saved::{Saved, Source, Value};
use crate::device::Storage;
use crate::tensor::TensorData;

/// Something that is freed with its last owner.
#[derive(Clone)]
pub(crate) enum Object {
    Storage(Rc<Storage>),
    Tensor(Rc<TensorData>),
    Node(Rc<Node>),
    Placeholder(Rc<Placeholder>),
    Checkpoint(Rc<Frame>),
}

/// Why one thing owns another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Link {
    Handle,
    Storage,
    Base,
    GradFn,
    Grad,
    Next,
    Saved(&'static str),
    Kept,
    Leaf,
    Checkpoint,
    CheckpointInput,
}

impl Object {
    pub fn address(&self) -> usize {
        match self {
            Object::Storage(storage) => Rc::as_ptr(storage).addr(),
            Object::Tensor(tensor) => Rc::as_ptr(tensor).addr(),
            Object::Node(node) => Rc::as_ptr(node).addr(),
            Object::Placeholder(placeholder) => Rc::as_ptr(placeholder).addr(),
            Object::Checkpoint(frame) => Rc::as_ptr(frame).addr(),
        }
    }

    /// Visits all that this owns directly.
    pub fn for_each_held(&self, visit: &mut impl FnMut(Link, Object)) {
        let tensor = |data: &Rc<TensorData>| Object::Tensor(data.clone());
        match self {
            Object::Storage(_) => {}
            Object::Tensor(data) => {
                visit(Link::Storage, Object::Storage(data.storage.clone()));
                data.view.iter().for_each(|view| visit(Link::Base, tensor(&view.base)));
                data.grad.borrow().iter().for_each(|grad| visit(Link::Grad, tensor(grad)));
                if let AutogradMeta::Output(edge) = &*data.autograd_meta.borrow() {
                    visit(Link::GradFn, Object::Node(edge.node.clone()));
                }
            }
            Object::Node(node) => {
                for saved in node.contents.saved.borrow().iter() {
                    visit_saved(saved, Link::Saved(saved.role), visit);
                }
                node.contents.kept.iter().for_each(|kept| visit(Link::Kept, tensor(kept)));
                for edge in node.contents.next.iter().flatten() {
                    visit(Link::Next, Object::Node(edge.node.clone()));
                }
                if let Task::Accumulate(leaf) = &node.contents.task {
                    visit(Link::Leaf, tensor(leaf));
                }
            }
            Object::Placeholder(placeholder) => {
                visit(Link::Checkpoint, Object::Checkpoint(placeholder.frame.clone()));
                for (_, saved) in placeholder.recomputed.borrow().iter() {
                    visit_saved(saved, Link::Saved(saved.role), visit);
                }
            }
            Object::Checkpoint(frame) => {
                frame
                    .inputs
                    .iter()
                    .for_each(|(input, _)| visit_saved(input, Link::CheckpointInput, visit));
            }
        }
    }
}

fn visit_saved(saved: &Saved, link: Link, visit: &mut impl FnMut(Link, Object)) {
    let tensor = match &saved.value {
        Value::Tensor { data, .. } => Some(data),
        Value::Packed(packed) => {
            let any: Rc<dyn Any> = packed.clone();
            if let Ok(placeholder) = any.downcast() {
                visit(Link::Checkpoint, Object::Placeholder(placeholder));
            }
            packed.tensor()
        }
        Value::Number | Value::Released => None,
    };
    tensor.into_iter().for_each(|data| visit(link, Object::Tensor(data.clone())));
    if let Source::Elsewhere(edge) = &saved.source {
        visit(Link::Next, Object::Node(edge.node.clone()));
    }
}
