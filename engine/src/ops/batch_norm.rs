//! Batch normalisation.

use super::Op;
use super::footprint::{self, BatchNormKernel};
use super::normalization::{EPS, Normalization};
use crate::autograd::Recorder;
use crate::backend::{Kernel, Pointwise};
use crate::device::{Elements, launch};
use crate::error::ensure;
use crate::{DType, Result, Tensor};

/// How far the running statistics move towards each batch's.
const MOMENTUM: f32 = 0.1;

impl Tensor {
    /// Normalises each channel of `[batch, channels, …]`, then scales and shifts it. In training it
    /// uses the batch's statistics and updates the running ones; otherwise it uses the running
    /// ones. Either way it saves its input. The input may be 16-bit while the rest are `f32`.
    ///
    /// ```
    /// # use vramlings_engine::prelude::*;
    /// # let device = Device::from_env()?;
    /// let [mean, var, weight, bias] = [0.0, 1.0, 1.0, 0.0].map(|value| Tensor::full(&[1], value, DType::F32, &device).unwrap());
    /// Tensor::from_slice(&[9.0, 11.0], &[2, 1], &device)?.batch_norm(&mean, &var, &weight, &bias, true)?;
    /// assert_eq!(mean.item()?, 1.0);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn batch_norm(
        self,
        running_mean: &Tensor,
        running_var: &Tensor,
        weight: &Tensor,
        bias: &Tensor,
        training: bool,
    ) -> Result<Tensor> {
        let _op = Op::enter("batch_norm");
        check(&self, [running_mean, running_var, weight, bias], training)?;
        if self.numel() == 0 {
            return footprint::batch_norm_of_nothing(self, weight, bias);
        }
        let kernel = BatchNormKernel::choose(&self, weight, training);
        let x = kernel.input(&self)?;
        let mut node = Recorder::new(kernel.node_name(), &[&x, weight, bias]);
        let (input, saved_weight) = (node.save("input", &x)?, node.save("weight", weight)?);
        let mut saved_moments =
            [node.save("running mean", running_mean)?, node.save("running variance", running_var)?];

        let (out, own_moments) = (kernel.output(&x)?, kernel.moments(&x)?);
        let running = [running_mean, running_var];
        let moments @ [mean, variance] = own_moments.as_ref().map_or(running, |own| own.each_ref());
        if training {
            launch(Kernel::Moments, moments.map(Tensor::elements), [grouped(&x)])?;
            update_running(running, moments, x.numel() / mean.numel())?;
        } else if own_moments.is_some() {
            mean.fill_from(running_mean)?;
            variance.fill_from(running_var)?;
        }
        let [scale, shift] = [weight, bias].map(|parameter| per_channel(parameter, &x));
        let inputs = [grouped(&x), mean.elements(), variance.elements(), scale, shift];
        launch(Kernel::Normalize { eps: EPS }, [grouped(&out)], inputs)?;
        if own_moments.is_some() {
            saved_moments = [node.save("mean", mean)?, node.save("variance", variance)?];
        }

        node.finish_once_differentiable(out, move |back| {
            let (x, weight) = (back.saved(input), back.saved(saved_weight));
            let moments = saved_moments.map(|slot| back.saved(slot));
            back.give_all(kernel.backward(back, &x, &weight, |grad, results| {
                let [of_input, of_weight, of_bias] = results.each_ref().map(Option::as_ref);
                let [mean, variance] = moments.each_ref().map(Tensor::elements);
                let inputs = [grouped(grad), grouped(&x), mean, variance, per_channel(&weight, &x)];
                let norm = Normalization { own_moments: training, per_group: true };
                norm.gradients(inputs, of_input.map(grouped), of_weight, of_bias)
            })?)
        })
    }
}

fn check(x: &Tensor, state: [&Tensor; 4], training: bool) -> Result<()> {
    x.require_float()?;
    let shape = x.shape();
    ensure!(x.dim() >= 2, Shape, "the input must be [batch, channels, …], but is {shape:?}");
    let dtype = if state[2].dtype() == DType::F32 { DType::F32 } else { x.dtype() };
    for (role, tensor) in ["running mean", "running variance", "weight", "bias"].iter().zip(state) {
        x.device().require_same(tensor.device())?;
        tensor.require_dtype(role, dtype)?;
        tensor.require_shape(role, &shape[1..2])?;
    }
    ensure!(
        !training || shape[0] * shape[2..].iter().product::<usize>() != 1,
        Shape,
        "training needs more than one value a channel, but the shape is {shape:?}"
    );
    Ok(())
}

/// As in PyTorch, this does not count as an in-place change.
fn update_running(running: [&Tensor; 2], batch: [&Tensor; 2], count: usize) -> Result<()> {
    let ([mean, variance], unbiased) = (running, count as f32 / (count - 1) as f32);
    mean.compute(Pointwise::Lerp(MOMENTUM), [mean, batch[0]])?;
    variance.compute(Pointwise::MulScalar((1.0 - MOMENTUM).into()), [variance])?;
    variance.compute(Pointwise::Add(MOMENTUM * unbiased), [variance, batch[1]])
}

/// As `[batch, channels, positions]`.
fn grouped(tensor: &Tensor) -> Elements<'_> {
    let layout = footprint::by_channel(tensor);
    tensor.elements_as(layout.expect("batch norm packs the tensors that it cannot group"))
}

/// One number for each channel, broadcast to [`grouped`] of `x`.
fn per_channel<'a>(parameter: &'a Tensor, x: &Tensor) -> Elements<'a> {
    parameter.elements_as(parameter.layout().unsqueezed(1).broadcast(&grouped(x).layout.shape))
}
