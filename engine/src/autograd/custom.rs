//! Ops with a backward of the user's own.

use std::rc::Rc;

use super::mode::no_grad;
use super::record::Recorder;
use crate::call::Call;
use crate::error::ensure;
use crate::layout::Dims;
use crate::{Device, Result, Tensor};

/// An op with its own backward, like a `torch.autograd.Function`.
///
/// ```
/// # use vramlings_engine::{prelude::*, Context, Function};
/// struct Square;
///
/// impl Function for Square {
///     const NAME: &str = "SquareBackward";
///
///     fn forward(&self, context: &mut Context, inputs: &[Tensor]) -> Result<Tensor> {
///         context.save_for_backward(&inputs[0]);
///         inputs[0].clone().mul(&inputs[0])
///     }
///
///     fn backward(&self, context: &Context, grad: Tensor) -> Result<Vec<Option<Tensor>>> {
///         Ok(vec![Some(grad.mul(&context.saved_tensors()[0])?.mul(2.0)?)])
///     }
/// }
///
/// # let device = Device::from_env()?;
/// let x = Tensor::from_slice(&[3.0], &[1], &device)?.requires_grad_()?;
/// Square.apply(&[&x])?.backward()?;
/// assert_eq!(x.grad().unwrap().item()?, 6.0);
/// # Ok::<(), Error>(())
/// ```
pub trait Function: Sized + 'static {
    /// The `grad_fn` of the output.
    const NAME: &'static str;

    /// Computes the output. No graph is recorded in here.
    fn forward(&self, context: &mut Context, inputs: &[Tensor]) -> Result<Tensor>;

    /// Gives each input's gradient, or `None`, from the output's. With `create_graph`, its ops are
    /// recorded, and the saved inputs and output are linked to the graph.
    fn backward(&self, context: &Context, grad: Tensor) -> Result<Vec<Option<Tensor>>>;

    /// Runs the op, and adds it to the graph as one node.
    #[track_caller]
    fn apply(self, inputs: &[&Tensor]) -> Result<Tensor> {
        let _call = Call::enter(Self::NAME);
        let mut node = Recorder::new(Self::NAME, inputs);
        let needs_grad: Vec<bool> = (0..inputs.len()).map(|input| node.needs(input)).collect();
        let mut context =
            Context { saved: Vec::new(), kept: Vec::new(), needs_grad: needs_grad.clone() };
        let handles: Vec<Tensor> = inputs.iter().map(|&input| input.clone()).collect();
        let mut out = as_user_code(|| no_grad(|| self.forward(&mut context, &handles)))?;
        // A tensor that was there before must keep its own `grad_fn`.
        if out.requires_grad() || inputs.iter().any(|input| input.shares_storage(&out)) {
            out = out.detach();
        }

        for tensor in &context.saved {
            if Rc::ptr_eq(tensor.data(), out.data()) {
                node.save_output("tensor", tensor)?;
            } else {
                node.save("tensor", tensor)?;
            }
        }
        node.kept = context.kept.iter().map(|tensor| tensor.data().clone()).collect();
        let saved_count = context.saved.len();
        let expected: Vec<(Dims, Device)> =
            inputs.iter().map(|x| (x.layout().shape, x.device().clone())).collect();
        node.finish(out, move |back| {
            let mut saved: Vec<Tensor> = back.saved.iter().flatten().cloned().collect();
            let context = Context {
                kept: saved.split_off(saved_count),
                saved,
                needs_grad: needs_grad.clone(),
            };
            let grads = as_user_code(|| self.backward(&context, back.grad()))?;
            let (given, inputs) = (grads.len(), expected.len());
            ensure!(
                given == inputs,
                Invalid,
                "its backward gave {given} gradients for {inputs} inputs"
            );
            for (input, (grad, (shape, device))) in grads.into_iter().zip(&expected).enumerate() {
                let Some(grad) = grad else { continue };
                grad.require_shape(&format!("gradient of input {input}"), shape)?;
                device.require_same(grad.device())?;
                back.give(input, || Ok(grad))?;
            }
            Ok(())
        })
    }
}

fn as_user_code<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let _call = Call::suspend();
    work()
}

/// What a [`Function`]'s forward leaves for its backward.
pub struct Context {
    saved: Vec<Tensor>,
    kept: Vec<Tensor>,
    needs_grad: Vec<bool>,
}

impl Context {
    /// Saves a tensor as the built-in ops do: backward frees it, and notices an in-place change.
    pub fn save_for_backward(&mut self, tensor: &Tensor) {
        self.saved.push(tensor.clone());
    }

    /// Keeps a plain handle, as `ctx.x = x` does in PyTorch. Backward does not free it, and a
    /// handle to the op's own output is a cycle that is never freed.
    pub fn keep(&mut self, tensor: &Tensor) {
        self.kept.push(tensor.clone());
    }

    /// What [`save_for_backward`](Self::save_for_backward) got, in order.
    pub fn saved_tensors(&self) -> &[Tensor] {
        &self.saved
    }

    /// What [`keep`](Self::keep) got, in order.
    pub fn kept_tensors(&self) -> &[Tensor] {
        &self.kept
    }

    /// Whether this input needs a gradient.
    pub fn needs_input_grad(&self, input: usize) -> bool {
        self.needs_grad.get(input) == Some(&true)
    }
}
