//! What an op's backward formula gets, and how it answers.

use std::cell::RefCell;

use super::node::{Few, Output};
use crate::{Device, Result, Tensor};

/// It captures only plain data, such as shapes. Tensors go through the node's saved list.
pub(crate) type Formula = Box<dyn Fn(&Backward) -> Result<()>>;

/// The position of a saved tensor in its node, or `None` if no gradient needs the tensor.
#[derive(Clone, Copy)]
pub(crate) struct Slot(pub(super) Option<usize>);

/// One run of one node.
pub(crate) struct Backward<'a> {
    pub(super) grads: &'a [Option<Tensor>],
    pub(super) outputs: &'a [Output],
    /// The saved tensors, then the kept ones.
    pub(super) saved: &'a [Option<Tensor>],
    /// For each input of the op, whether this backward pass wants its gradient.
    pub(super) needs: &'a [bool],
    pub(super) given: &'a RefCell<Few<Option<Tensor>>>,
}

impl Backward<'_> {
    /// The gradient of the op's output.
    pub fn grad(&self) -> Tensor {
        self.grads.iter().flatten().next().expect("a node without a gradient is skipped").clone()
    }

    /// For an op with several outputs: the gradient of each, if one came.
    pub fn each_grad(&self) -> impl Iterator<Item = Option<Tensor>> {
        self.grads.iter().cloned()
    }

    /// For an op with several outputs: zeros stand in for the gradients that did not come.
    pub fn all_grads(&self) -> Result<Vec<Tensor>> {
        self.all_grads_on(|_| self.grad().device().clone())
    }

    /// The same for outputs on several devices.
    pub fn all_grads_on(&self, device_of: impl Fn(usize) -> Device) -> Result<Vec<Tensor>> {
        let or_zeros = |(at, output): (usize, &Output)| match &self.grads[at] {
            Some(grad) => Ok(grad.clone()),
            None => Tensor::full(&output.shape, 0.0, output.dtype, &device_of(at)),
        };
        self.outputs.iter().enumerate().map(or_zeros).collect()
    }

    pub fn saved(&self, slot: Slot) -> Tensor {
        slot.0
            .and_then(|at| self.saved[at].clone())
            .expect("a formula reads only what its op saved")
    }

    pub fn needs(&self, input: usize) -> bool {
        self.needs.get(input) == Some(&true)
    }

    /// Computes one input's gradient, but only if that input needs it.
    pub fn give(&self, input: usize, gradient: impl FnOnce() -> Result<Tensor>) -> Result<()> {
        if self.needs(input) {
            let gradient = gradient()?;
            self.given.borrow_mut()[input] = Some(gradient);
        }
        Ok(())
    }

    /// Room for one input's gradient, which a kernel is to fill, if that input needs one.
    pub fn room_for(&self, input: usize, like: &Tensor) -> Result<Option<Tensor>> {
        self.needs(input).then(|| like.new_empty(like.shape())).transpose()
    }

    /// Gives gradients that were computed together, one for each input.
    pub fn give_all(&self, gradients: impl IntoIterator<Item = Option<Tensor>>) -> Result<()> {
        let mut computed =
            gradients.into_iter().enumerate().filter_map(|(input, grad)| Some((input, grad?)));
        computed.try_for_each(|(input, gradient)| self.give(input, || Ok(gradient)))
    }
}
