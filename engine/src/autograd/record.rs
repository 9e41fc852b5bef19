//! How an op adds its node to the graph.

use std::cell::RefCell;
use std::rc::Rc;

use smallvec::SmallVec;

use super::formula::{Backward, Formula, Slot};
use super::meta::AutogradMeta;
use super::mode::{is_grad_enabled, no_grad};
use super::node::{Contents, Edge, Few, Node, Task};
use super::saved::{Saved, Source};
use crate::call::Call;
use crate::error::bail;
use crate::tensor::TensorData;
use crate::{Result, Tensor};

/// A node in the making. It does nothing if grad mode is off or no input needs a gradient.
pub(crate) struct Recorder {
    pub(super) name: &'static str,
    /// Empty if nothing is being recorded.
    pub(super) next: Few<Option<Edge>>,
    saved: SmallVec<[Saved; 1]>,
    pub(super) kept: Box<[Rc<TensorData>]>,
}

impl Recorder {
    pub fn new(name: &'static str, inputs: &[&Tensor]) -> Recorder {
        // As in PyTorch, an op on tensors from inference mode alone never reaches autograd.
        let records = is_grad_enabled()
            && inputs.iter().any(|input| input.requires_grad())
            && !inputs.iter().all(|input| input.storage().is_inference.get());
        let next =
            if records { inputs.iter().map(|input| input.edge()).collect() } else { Few::new() };
        Recorder { name, next, saved: SmallVec::new(), kept: Box::new([]) }
    }

    pub fn is_recording(&self) -> bool {
        !self.next.is_empty()
    }

    /// Whether this input needs a gradient.
    pub fn needs(&self, input: usize) -> bool {
        self.next.get(input).is_some_and(Option::is_some)
    }

    /// Keeps a tensor for backward. `role` says what it is to the op, such as "input".
    pub fn save(&mut self, role: &'static str, tensor: &Tensor) -> Result<Slot> {
        if !self.is_recording() {
            return Ok(Slot(None));
        }
        let source = tensor.edge().map_or(Source::Constant, |edge| {
            let input = self.next.iter().position(|next| next.as_ref() == Some(&edge));
            input.map_or(Source::Elsewhere(edge), Source::Input)
        });
        self.push(Saved::tensor(role, tensor, source)?)
    }

    /// Keeps the op's own output for backward.
    pub fn save_output(&mut self, role: &'static str, output: &Tensor) -> Result<Slot> {
        if !self.is_recording() {
            return Ok(Slot(None));
        }
        self.push(Saved::tensor(role, output, Source::Output)?)
    }

    fn push(&mut self, saved: Saved) -> Result<Slot> {
        self.saved.push(saved);
        Ok(Slot(Some(self.saved.len() - 1)))
    }

    /// For an op on a view, whose node gets the base as its first input and as its output.
    pub(super) fn forget_edges_of_view(&mut self) {
        let is_view =
            |saved: &&mut Saved| matches!(saved.source, Source::Input(0) | Source::Output);
        self.saved.iter_mut().filter(is_view).for_each(|saved| saved.source = Source::Constant);
    }

    /// Keeps a tensor that only the gradient of `input` needs.
    pub fn save_for(&mut self, input: usize, role: &'static str, tensor: &Tensor) -> Result<Slot> {
        if self.needs(input) { self.save(role, tensor) } else { Ok(Slot(None)) }
    }

    /// As [`save_for`](Self::save_for), for a tensor that the op is about to overwrite.
    pub fn save_copy_for(
        &mut self,
        input: usize,
        role: &'static str,
        tensor: &Tensor,
    ) -> Result<Slot> {
        if self.needs(input) { self.save(role, &tensor.clone().copy()?) } else { Ok(Slot(None)) }
    }

    /// PyTorch saves the 2 of `x * 2` as a tensor on the host. It takes no device memory, but it is
    /// released like any other, so a second backward through the node fails.
    pub fn save_number(&mut self) {
        if self.is_recording() {
            self.saved.push(Saved::number());
        }
    }

    /// Makes the node the `grad_fn` of `out`.
    pub fn finish(
        self,
        out: Tensor,
        formula: impl Fn(&Backward) -> Result<()> + 'static,
    ) -> Result<Tensor> {
        self.finish_all(&[&out], formula);
        Ok(out)
    }

    /// For a formula that runs kernels of its own, and so cannot be differentiated in turn.
    pub fn finish_once_differentiable(
        self,
        out: Tensor,
        formula: impl Fn(&Backward) -> Result<()> + 'static,
    ) -> Result<Tensor> {
        self.finish(out, move |back| back.once_differentiable(|| formula(back)))
    }

    /// For an op with several outputs.
    pub fn finish_all(
        self,
        outputs: &[&Tensor],
        formula: impl Fn(&Backward) -> Result<()> + 'static,
    ) {
        if self.is_recording() {
            self.attach(outputs, Box::new(formula));
        }
    }

    fn attach(self, outputs: &[&Tensor], formula: Formula) {
        let Recorder { name, next, saved, kept } = self;
        let contents =
            Contents { next, saved: RefCell::new(saved), kept, task: Task::Differentiate(formula) };
        let node = Node::new(name, outputs, contents);
        for (output, tensor) in outputs.iter().enumerate() {
            if tensor.dtype().is_floating_point() {
                tensor.set_autograd_meta(AutogradMeta::Output(Edge { node: node.clone(), output }));
            }
        }
    }
}

impl Backward<'_> {
    /// Runs `formula` without recording. With `create_graph`, its results get a node that refuses
    /// to run, so that a second derivative is an error and not silently incomplete.
    pub fn once_differentiable(&self, formula: impl FnOnce() -> Result<()>) -> Result<()> {
        no_grad(formula)?;
        if !is_grad_enabled() {
            return Ok(());
        }
        let inputs: Vec<&Tensor> = self.grads.iter().chain(self.saved).flatten().collect();
        let mut node = Recorder::new("NotImplemented", &inputs);
        // PyTorch's node for a backward kernel saves that kernel's arguments.
        inputs.iter().try_for_each(|input| node.save("input", input).map(drop))?;
        let (given, op) = (self.given.borrow(), Call::current().op);
        node.finish_all(&given.iter().flatten().collect::<Vec<_>>(), move |_| {
            bail!(NotImplemented, "{op} has no second derivative")
        });
        Ok(())
    }
}
