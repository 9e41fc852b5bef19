//! Trading time for memory: drop what a part of forward saves, and compute it again in backward.
//!
//! As in PyTorch, it is two sets of saved-tensor hooks, one for each run.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use super::autocast::{Autocast, autocast};
use super::mode::{enable_grad, is_grad_enabled, running_backward};
use super::record::Recorder;
use super::saved::{Hooks, Packed, Saved, Source, Value, with_hooks};
use crate::call::Call;
use crate::error::{bail, ensure};
use crate::layout::Dims;
use crate::{Device, Result, RngState, Tensor};

type Forward = dyn Fn(&[Tensor]) -> Result<Tensor>;

/// What it takes to run a checkpointed function again.
pub(crate) struct Frame {
    function: Box<Forward>,
    pub inputs: Vec<(Saved, InputKind)>,
    /// So that dropout draws the same masks.
    rng: Vec<(Device, RngState)>,
    autocast: Autocast,
    /// One for each tensor that the first run saved, in order, with its shape.
    placeholders: RefCell<Vec<(Weak<Placeholder>, Dims)>>,
}

/// What ops save, and what autocast caches, depends on this. So the second run needs the same.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum InputKind {
    Constant,
    Leaf,
    Computed,
}

/// Stands in a node for a saved tensor.
pub(crate) struct Placeholder {
    pub frame: Rc<Frame>,
    /// Each with the backward pass that it is for. One that stops early leaves its tensor here.
    pub recomputed: RefCell<Vec<(Option<u64>, Saved)>>,
}

/// Runs `segment` on `inputs`, and saves only the inputs for backward, which runs it again.
///
/// This is PyTorch's `checkpoint` with `use_reentrant=False`. The segment must do the same both
/// times. For that, autocast's setting is restored, and so is the random number generator of each
/// device that an input is on. Dropout on any other device draws new masks, and gives wrong
/// gradients: if all the inputs are on the host, add an empty tensor on the GPU.
///
/// ```
/// # use vramlings_engine::{prelude::*, checkpoint};
/// # let device = Device::from_env()?;
/// let x = Tensor::zeros(&[512, 512], &device)?.requires_grad_()?;
/// let y = checkpoint(|inputs| inputs[0].clone().tanh()?.tanh()?.tanh(), &[&x])?;
/// assert_eq!(device.memory_allocated(), 2 * MIB); // 4 MiB without the checkpoint
/// y.sum()?.backward()?;
/// # Ok::<(), Error>(())
/// ```
#[track_caller]
pub fn checkpoint(
    segment: impl Fn(&[Tensor]) -> Result<Tensor> + 'static,
    inputs: &[&Tensor],
) -> Result<Tensor> {
    let call = Call::enter("checkpoint");
    let inputs: Vec<Tensor> = inputs.iter().map(|&input| input.clone()).collect();
    if !is_grad_enabled() {
        drop(call);
        return segment(&inputs);
    }
    let save = |x| Ok((Saved::tensor("checkpoint input", x, Source::Constant)?, InputKind::of(x)));
    let frame = Rc::new(Frame {
        function: Box::new(segment),
        inputs: inputs.iter().map(save).collect::<Result<_>>()?,
        rng: inputs.iter().map(|x| (x.device().clone(), x.device().rng_state())).collect(),
        autocast: Autocast::current(),
        placeholders: RefCell::default(),
    });
    // The segment is the user's code, whose ops have lines of their own.
    drop(call);
    with_hooks(Rc::new(FirstRun(frame.clone())), || (frame.function)(&inputs))
}

/// Saves a placeholder for each tensor.
struct FirstRun(Rc<Frame>);

impl Hooks for FirstRun {
    fn pack(&self, tensor: &Tensor) -> Result<Value> {
        let placeholder =
            Rc::new(Placeholder { frame: self.0.clone(), recomputed: RefCell::default() });
        self.0.placeholders.borrow_mut().push((Rc::downgrade(&placeholder), tensor.layout().shape));
        Ok(Value::Packed(placeholder))
    }
}

/// Gives each placeholder its tensor, and ends the run by an error after the last one.
struct SecondRun {
    frame: Rc<Frame>,
    filled: Cell<usize>,
}

impl SecondRun {
    fn is_complete(&self) -> bool {
        self.filled.get() == self.frame.placeholders.borrow().len()
    }
}

impl Hooks for SecondRun {
    fn pack(&self, tensor: &Tensor) -> Result<Value> {
        if let Some((placeholder, shape)) = self.frame.placeholders.borrow().get(self.filled.get())
        {
            tensor.require_shape("tensor that the checkpoint saved on its second run", shape)?;
            if let Some(placeholder) = placeholder.upgrade() {
                let saved = Saved::without_hooks("recomputed tensor", tensor);
                placeholder.recomputed.borrow_mut().push((running_backward(), saved));
            }
            self.filled.set(self.filled.get() + 1);
        }
        ensure!(
            !self.is_complete(),
            Invalid,
            "the checkpoint has all that it needs, and stops here"
        );
        Ok(Value::tensor(tensor))
    }
}

impl Frame {
    fn run_again(self: &Rc<Frame>) -> Result<()> {
        let inputs = self.inputs.iter().map(|(saved, kind)| kind.imitate(saved.unpack()?));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let now: Vec<RngState> = self.rng.iter().map(|(device, _)| device.rng_state()).collect();
        self.rng.iter().for_each(|(device, then)| device.set_rng_state(*then));
        let run = Rc::new(SecondRun { frame: self.clone(), filled: Cell::new(0) });
        let outcome = with_hooks(run.clone(), || {
            let _call = Call::suspend();
            enable_grad(|| autocast(self.autocast, || (self.function)(&inputs)))
        });
        self.rng.iter().zip(now).for_each(|((device, _), now)| device.set_rng_state(now));
        if run.is_complete() {
            return Ok(());
        }
        // A call that fails frees what it has allocated.
        for placeholder in self.placeholders.borrow().iter().filter_map(|(weak, _)| weak.upgrade())
        {
            placeholder.take();
        }
        outcome?;
        bail!(Invalid, "its checkpoint saved fewer tensors on the second run than on the first")
    }
}

impl InputKind {
    fn of(input: &Tensor) -> InputKind {
        match input.requires_grad() {
            false => InputKind::Constant,
            true if input.data().is_leaf_with_grad() => InputKind::Leaf,
            true => InputKind::Computed,
        }
    }

    /// The values as a tensor of this kind. No backward runs through its node.
    fn imitate(self, values: Tensor) -> Result<Tensor> {
        let leaf = values.detach();
        leaf.set_requires_grad(self != InputKind::Constant)?;
        if self != InputKind::Computed {
            return Ok(leaf);
        }
        let out = leaf.clone().detach();
        enable_grad(|| Recorder::new("AliasBackward0", &[&leaf]).finish(out, |_| Ok(())))
    }
}

impl Placeholder {
    fn take(&self) -> Option<Saved> {
        let mut recomputed = self.recomputed.borrow_mut();
        let at = recomputed.iter().position(|(pass, _)| *pass == running_backward())?;
        Some(recomputed.remove(at).1)
    }
}

impl Packed for Placeholder {
    /// Hands the tensor over, so that it is freed as soon as its node has run.
    fn unpack(&self) -> Result<Tensor> {
        if let Some(saved) = self.take() {
            return saved.unpack();
        }
        self.frame.run_again()?;
        self.take().expect("a complete run fills every placeholder").unpack()
    }
}
