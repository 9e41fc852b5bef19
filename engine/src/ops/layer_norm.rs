//! Layer normalisation.

use super::normalization::{EPS, Normalization, normalized_rows};
use super::{Op, Precision};
use crate::autograd::Recorder;
use crate::backend::Kernel;
use crate::device::{Elements, launch};
use crate::{DType, Result, Tensor};

impl Tensor {
    /// Normalises over the last dimensions, those of `weight`, then scales and shifts. Saves its
    /// input, the weight and the bias, and two numbers for each row.
    ///
    /// ```
    /// # use vramlings_engine::prelude::*;
    /// # let device = Device::from_env()?;
    /// let (weight, bias) = (Tensor::ones(&[8], &device)?, Tensor::zeros(&[8], &device)?);
    /// let y = Tensor::randn(&[1, 8], &device)?.layer_norm(&weight, &bias)?;
    /// assert!(y.mean()?.item()?.abs() < 1e-6);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn layer_norm(self, weight: &Tensor, bias: &Tensor) -> Result<Tensor> {
        let op = Op::enter("layer_norm").autocast(Precision::F32);
        let (bias, weight, x) = (op.cast(bias)?, op.cast(weight)?, op.cast(&self)?);
        layer_norm(&x, &weight, &bias)
    }
}

fn layer_norm(x: &Tensor, weight: &Tensor, bias: &Tensor) -> Result<Tensor> {
    x.require_float()?;
    x.require_like("weight", weight)?;
    x.require_like("bias", bias)?;
    bias.require_shape("bias", weight.shape())?;
    let [rows, width] = normalized_rows(x, weight)?;
    let grouped = [1, rows, width];

    let mut node = Recorder::new("NativeLayerNormBackward0", &[x, weight, bias]);
    let saved_bias = node.save("bias", bias)?;
    let (input, saved_weight) = (node.save("input", x)?, node.save("weight", weight)?);
    let (x, weight, bias) = (x.packed()?, weight.packed()?, bias.packed()?);
    let out = x.new_empty(x.shape())?;
    let per_row = || Tensor::empty(&[rows], DType::F32, x.device());
    let (mean, variance) = (per_row()?, per_row()?);
    launch(
        Kernel::Moments,
        [mean.elements(), variance.elements()],
        [x.reshaped_elements(&grouped)],
    )?;
    let inputs = [
        x.reshaped_elements(&grouped),
        mean.elements(),
        variance.elements(),
        in_every_row(&weight, rows),
        in_every_row(&bias, rows),
    ];
    launch(Kernel::Normalize { eps: EPS }, [out.reshaped_elements(&grouped)], inputs)?;
    let (mean, variance) = (node.save("mean", &mean)?, node.save("variance", &variance)?);

    node.finish_once_differentiable(out, move |back| {
        let (x, weight) = (back.saved(input).packed()?, back.saved(saved_weight).packed()?);
        // PyTorch packs the bias too, though no gradient depends on it.
        let _bias = back.saved(saved_bias).packed()?;
        let (mean, variance) = (back.saved(mean), back.saved(variance));
        let results =
            [back.room_for(0, &x)?, back.room_for(1, &weight)?, back.room_for(2, &weight)?];
        let grad = back.grad().packed()?;
        let [g, x] = [&grad, &x].map(|tensor| tensor.reshaped_elements(&grouped));
        let inputs = [g, x, mean.elements(), variance.elements(), in_every_row(&weight, rows)];
        let [of_input, of_weight, of_bias] = results.each_ref().map(Option::as_ref);
        let of_input = of_input.map(|result| result.reshaped_elements(&grouped));
        let norm = Normalization { own_moments: true, per_group: false };
        norm.gradients(inputs, of_input, of_weight, of_bias)?;
        back.give_all(results)
    })
}

fn in_every_row(parameter: &Tensor, rows: usize) -> Elements<'_> {
    let row = parameter.reshaped_elements(&[parameter.numel()]).layout;
    parameter.elements_as(row.broadcast(&[1, rows, parameter.numel()]))
}
