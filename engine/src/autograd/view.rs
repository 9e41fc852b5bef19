//! Keeping the graph true when a tensor is changed in place, itself or through a view.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::formula::Backward;
use super::mode::{enable_grad, is_grad_enabled};
use super::record::Recorder;
use crate::error::ensure;
use crate::layout::{Dims, Layout};
use crate::tensor::TensorData;
use crate::{Result, Tensor};

/// A view holds the tensor that it looks into, and so that tensor's graph.
pub(crate) struct View {
    /// Never a view itself.
    pub base: Rc<TensorData>,
    /// The storage's version when the view's `grad_fn` was last brought up to date.
    version: Cell<u64>,
    /// Made under `no_grad`, so no gradient flows from it to the base.
    made_without_grad: bool,
}

impl Tensor {
    /// A view with no `grad_fn` of its own yet. Inference mode's tensors do not track their views.
    pub(crate) fn view_with(&self, layout: Layout) -> Tensor {
        if self.storage().is_inference.get() {
            return self.alias(layout);
        }
        let parent = self.data().view.as_ref();
        let view = View {
            base: parent.map_or(self.data(), |parent| &parent.base).clone(),
            version: Cell::new(self.storage().version()),
            made_without_grad: !is_grad_enabled()
                || parent.is_some_and(|parent| parent.made_without_grad),
        };
        Tensor::from_data(TensorData::new(self.storage().clone(), layout, Some(view)))
    }

    /// After an in-place change, a view's `grad_fn` leads to its base's new node.
    pub(super) fn follow_base(&self) {
        let Some(view) = &self.data().view else { return };
        let version = self.storage().version();
        if view.version.replace(version) == version || view.made_without_grad {
            return;
        }
        let base = Tensor::from_data(view.base.clone());
        let _ = enable_grad(|| {
            self.record_as_view_of(&base);
            Ok(())
        });
    }

    /// A recorded view under any layout, like PyTorch's `as_strided`.
    fn as_strided(&self, layout: Layout) -> Tensor {
        let view = self.view_with(layout);
        view.record_as_view_of(self);
        view
    }

    fn record_as_view_of(&self, base: &Tensor) {
        let (whole, part) = rebased(base.layout(), self.layout());
        Recorder::new("AsStridedBackward0", &[base]).finish_all(&[self], move |back| {
            back.give(0, || {
                let repeats = |dim| part.strides[dim] == 0 && part.shape[dim] > 1;
                let shape: Dims = (0..part.rank())
                    .map(|dim| if repeats(dim) { 1 } else { part.shape[dim] })
                    .collect();
                let grad = back.grad().sum_to(&shape)?;
                let storage = grad.new_zeros(&[whole.span()])?;
                storage.as_strided(Layout { shape, ..part }).copy_(&grad)?;
                Ok(storage.as_strided(whole))
            })
        });
    }
}

/// Both layouts, counted from the base's first element.
fn rebased(base: &Layout, view: &Layout) -> (Layout, Layout) {
    (Layout { offset: 0, ..*base }, Layout { offset: view.offset - base.offset, ..*view })
}

impl Recorder {
    /// For an op that overwrites `inputs[0]`.
    pub fn in_place(name: &'static str, inputs: &[&Tensor]) -> Result<Recorder> {
        let (node, target) = (Recorder::new(name, inputs), inputs[0].data());
        inputs[0].require_usable_outside_inference("cannot be changed in place")?;
        if node.is_recording() {
            let view = target.view.as_ref();
            ensure!(
                !target.is_leaf_with_grad()
                    && !view.is_some_and(|view| view.base.is_leaf_with_grad()),
                Invalid,
                "a leaf that requires a gradient, or a view of one, can only be changed under `no_grad`"
            );
            ensure!(
                !view.is_some_and(|view| view.made_without_grad),
                Invalid,
                "this view was made under `no_grad`, so it can only be changed under `no_grad`"
            );
        }
        Ok(node)
    }

    /// Makes the node the `grad_fn` of the tensor that was overwritten.
    pub fn finish_in_place(
        mut self,
        target: &Tensor,
        formula: impl Fn(&Backward) -> Result<()> + 'static,
    ) -> Result<()> {
        let Some(view) = target.data().view.as_ref().filter(|_| self.is_recording()) else {
            self.finish_all(&[target], formula);
            return Ok(());
        };
        // The op changed a part of the base, so it joins the base's graph.
        let base = Tensor::from_data(view.base.clone());
        let (whole, part) = rebased(base.layout(), target.layout());
        (self.name, self.next[0]) = ("CopySlices", base.edge());
        self.forget_edges_of_view();
        self.save_number(); // a second backward fails here, even if the op saved nothing
        self.finish_all(&[&base], move |back| {
            let result = back.grad().copy_as(whole)?;
            let mut slice = result.as_strided(part);
            let grads = [Some(slice.copy_as(Layout::contiguous(&part.shape))?)];
            formula(&Backward { grads: &grads, ..*back })?;
            drop(grads);
            let of_slice = RefCell::borrow_mut(back.given)[0].take();
            back.give(0, || {
                match of_slice {
                    Some(grad) => slice.copy_(grad)?,
                    None => slice.zero_()?,
                }
                Ok(result)
            })
        });
        target.follow_base();
        Ok(())
    }
}
