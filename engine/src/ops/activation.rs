//! Activation functions. Most can tell their slope from their output, and so let their input go.

use std::f32::consts::TAU;

use super::Op;
use crate::autograd::{Recorder, is_grad_enabled};
use crate::backend::Pointwise;
use crate::tensor::result_type;
use crate::{Result, Tensor};

/// Gives the input's gradient from the output's, and from the saved tensor.
type Gradient = fn(&Tensor, &Tensor) -> Result<Tensor>;

impl Tensor {
    /// `max(x, 0)`. Saves its output.
    ///
    /// ```
    /// # use vramlings_engine::prelude::*;
    /// # let device = Device::from_env()?;
    /// assert_eq!(Tensor::from_slice(&[-1.0, 2.0], &[2], &device)?.relu()?.to_vec()?, [0.0, 2.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn relu(self) -> Result<Tensor> {
        let _op = Op::enter("relu");
        self.require_number()?;
        let mut node = Recorder::new("ReluBackward0", &[&self]);
        let out = Tensor::map_as(self.dtype(), Pointwise::Relu, [&self])?;
        let output = node.save_output("output", &out)?;
        node.finish(out, move |back| {
            back.give(0, || relu_backward(&back.grad(), &back.saved(output)))
        })
    }

    /// `1 / (1 + e⁻ˣ)`. Saves its output.
    ///
    /// ```
    /// # use vramlings_engine::prelude::*;
    /// # let device = Device::from_env()?;
    /// assert_eq!(Tensor::from_slice(&[0.0], &[1], &device)?.sigmoid()?.item()?, 0.5);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn sigmoid(self) -> Result<Tensor> {
        let _op = Op::enter("sigmoid");
        self.saving_output("SigmoidBackward0", Pointwise::Sigmoid, sigmoid_backward)
    }

    /// The hyperbolic tangent. Saves its output.
    ///
    /// ```
    /// # use vramlings_engine::prelude::*;
    /// # let device = Device::from_env()?;
    /// assert_eq!(Tensor::from_slice(&[0.0], &[1], &device)?.tanh()?.item()?, 0.0);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn tanh(self) -> Result<Tensor> {
        let _op = Op::enter("tanh");
        self.saving_output("TanhBackward0", Pointwise::Tanh, tanh_backward)
    }

    /// `x·Φ(x)`, with the exact normal distribution function. Saves its input.
    ///
    /// ```
    /// # use vramlings_engine::prelude::*;
    /// # let device = Device::from_env()?;
    /// assert_eq!(Tensor::from_slice(&[0.0, 10.0], &[2], &device)?.gelu()?.to_vec()?, [0.0, 10.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn gelu(self) -> Result<Tensor> {
        let _op = Op::enter("gelu");
        self.saving_input("GeluBackward0", Pointwise::Gelu, gelu_backward)
    }

    /// `x·sigmoid(x)`, which is also called swish. Saves its input.
    ///
    /// ```
    /// # use vramlings_engine::prelude::*;
    /// # let device = Device::from_env()?;
    /// assert_eq!(Tensor::from_slice(&[0.0, 30.0], &[2], &device)?.silu()?.to_vec()?, [0.0, 30.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn silu(self) -> Result<Tensor> {
        let _op = Op::enter("silu");
        self.saving_input("SiluBackward0", Pointwise::Silu, silu_backward)
    }

    fn saving_input(self, name: &'static str, op: Pointwise, backward: Gradient) -> Result<Tensor> {
        let mut node = Recorder::new(name, &[&self]);
        let input = node.save("input", &self)?;
        let out = Tensor::map(op, [&self])?;
        node.finish(out, move |back| back.give(0, || backward(&back.grad(), &back.saved(input))))
    }

    fn saving_output(
        self,
        name: &'static str,
        op: Pointwise,
        backward: Gradient,
    ) -> Result<Tensor> {
        let mut node = Recorder::new(name, &[&self]);
        let out = Tensor::map(op, [&self])?;
        let output = node.save_output("output", &out)?;
        node.finish(out, move |back| back.give(0, || backward(&back.grad(), &back.saved(output))))
    }
}

// Each gradient below is one kernel, and so an op with a gradient of its own.

pub(super) fn relu_backward(grad: &Tensor, output: &Tensor) -> Result<Tensor> {
    let mut node = Recorder::new("ThresholdBackwardBackward0", &[grad, output]);
    let saved = node.save("output", output)?;
    // It is laid out as the output is, where other gradients follow the incoming one.
    let result = Tensor::result_for(result_type(&[grad, output]), [output, grad])?;
    result.compute(Pointwise::ReluBackward, [grad, output])?;
    node.finish(result, move |back| {
        back.give(0, || relu_backward(&back.grad(), &back.saved(saved)))?;
        back.give(1, || back.grad().zeros_like())
    })
}

fn sigmoid_backward(grad: &Tensor, output: &Tensor) -> Result<Tensor> {
    let name = "SigmoidBackwardBackward0";
    times_slope(name, Pointwise::SigmoidBackward, grad, output, |outer, grad, y| {
        outer.mul(grad)?.keep_alive().mul(&y.mul(-2.0)?.keep_alive().add(1.0)?)
    })
}

fn tanh_backward(grad: &Tensor, output: &Tensor) -> Result<Tensor> {
    times_slope("TanhBackwardBackward0", Pointwise::TanhBackward, grad, output, |outer, grad, y| {
        outer.mul(y.mul(-2.0)?.keep_alive().mul(grad)?)
    })
}

fn gelu_backward(grad: &Tensor, input: &Tensor) -> Result<Tensor> {
    times_slope("GeluBackwardBackward0", Pointwise::GeluBackward, grad, input, |outer, grad, x| {
        let square = x.clone().mul(x)?;
        let density = square.clone().mul(-0.5)?.keep_alive().exp()?.mul(1.0 / TAU.sqrt())?;
        let curvature = {
            let subtrahend = square.clone().mul(&density)?;
            density.clone().mul(2.0)?.sub(subtrahend)?
        };
        outer.mul(grad)?.mul(curvature)
    })
}

/// PyTorch's kernel for this has no gradient, so with `create_graph` it is written out.
fn silu_backward(grad: &Tensor, input: &Tensor) -> Result<Tensor> {
    if !is_grad_enabled() {
        return Tensor::map(Pointwise::SiluBackward, [grad, input]);
    }
    let sigmoid = input.clone().sigmoid()?;
    let mut complement = sigmoid.clone().neg()?;
    complement.add_(1.0)?;
    let product = input.clone().mul(&complement)?;
    let factor = product.keep_alive().add(1.0)?;
    grad.clone().mul(&sigmoid)?.mul(factor)
}

/// `grad` times the slope at `point`. `of_point` gives that product's gradient for `point`, from
/// the product's own gradient, `grad` and `point`.
fn times_slope(
    name: &'static str,
    kernel: Pointwise,
    grad: &Tensor,
    point: &Tensor,
    of_point: fn(Tensor, Tensor, Tensor) -> Result<Tensor>,
) -> Result<Tensor> {
    let mut node = Recorder::new(name, &[grad, point]);
    let (saved_grad, saved) = (node.save_for(1, "gradient", grad)?, node.save("input", point)?);
    node.finish(Tensor::map(kernel, [grad, point])?, move |back| {
        back.give(0, || times_slope(name, kernel, &back.grad(), &back.saved(saved), of_point))?;
        back.give(1, || of_point(back.grad(), back.saved(saved_grad), back.saved(saved)))
    })
}
