//! Root-mean-square normalisation.

use super::normalization::normalized_rows;
use super::{Op, Precision, footprint};
use crate::autograd::Recorder;
use crate::backend::Kernel;
use crate::device::launch;
use crate::error::ensure;
use crate::{DType, Result, Tensor};

impl Tensor {
    /// `x / √(mean(x²) + eps) · weight`, with the mean over the last dimensions, those of `weight`.
    /// Saves its input, the weight, and one number for each row. If the two differ in type, it is
    /// written out from plain ops as in PyTorch, and those save much more.
    ///
    /// ```
    /// # use vramlings_engine::prelude::*;
    /// # let device = Device::from_env()?;
    /// let x = Tensor::from_slice(&[2.0, -2.0], &[1, 2], &device)?;
    /// assert_eq!(x.rms_norm(&Tensor::ones(&[2], &device)?, 0.0)?.to_vec()?, [1.0, -1.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn rms_norm(self, weight: &Tensor, eps: f32) -> Result<Tensor> {
        let op = Op::enter("rms_norm").autocast(Precision::F32);
        ensure!(eps >= 0.0, Invalid, "eps is {eps}, but must be 0 or more");
        let (weight, x) = (op.cast(weight)?, op.cast(&self)?);
        x.require_float()?;
        weight.require_float()?;
        x.device().require_same(weight.device())?;
        let matrix @ [rows, width] = normalized_rows(&x, &weight)?;
        if !footprint::has_fused_rms_norm(&x, &weight) {
            return unfused(&x, &weight, eps);
        }

        let mut node = Recorder::new("FusedRmsNormBackward0", &[&x, &weight]);
        let (input, saved_weight) = (node.save("input", &x)?, node.save("weight", &weight)?);
        let (x, weight) = (x.packed()?, weight.packed()?);
        let (out, mean_square) =
            (x.new_empty(x.shape())?, Tensor::empty(&[rows], DType::F32, x.device())?);
        launch(
            Kernel::MeanSquare,
            [mean_square.elements()],
            [x.reshaped_elements(&[1, rows, width])],
        )?;
        let inputs = [
            x.reshaped_elements(&matrix),
            mean_square.elements(),
            weight.reshaped_elements(&[width]),
        ];
        launch(Kernel::RmsNorm { eps }, [out.reshaped_elements(&matrix)], inputs)?;
        let mean_square = node.save("mean square", &mean_square)?;

        node.finish_once_differentiable(out, move |back| {
            let (x, weight) = (back.saved(input).packed()?, back.saved(saved_weight).packed()?);
            let results = [back.room_for(0, &x)?, back.room_for(1, &weight)?];
            let (grad, mean_square) = (back.grad().packed()?, back.saved(mean_square));
            let [g, x] = [&grad, &x].map(|tensor| tensor.reshaped_elements(&matrix));
            if let Some(result) = &results[0] {
                let inputs = [g, x, mean_square.elements(), weight.reshaped_elements(&[width])];
                launch(
                    Kernel::RmsNormBackward { eps },
                    [result.reshaped_elements(&matrix)],
                    inputs,
                )?;
            }
            if let Some(result) = &results[1] {
                let inputs = [g, x, mean_square.elements()];
                launch(
                    Kernel::RmsNormWeightBackward { eps },
                    [result.reshaped_elements(&[width])],
                    inputs,
                )?;
            }
            back.give_all(results)
        })
    }
}

/// PyTorch's `rms_norm_composite`, which works in `f32`.
fn unfused(x: &Tensor, weight: &Tensor, eps: f32) -> Result<Tensor> {
    let (wide, along) =
        (x.clone().to_dtype(DType::F32)?, (x.dim() - weight.dim()..x.dim()).collect());
    let scale = {
        let squares = wide.clone().pow(2.0)?;
        let mut mean_square = squares.keep_alive().mean_over(Some(along), true)?;
        mean_square.add_(eps)?;
        mean_square.rsqrt()?
    };
    wide.keep_alive().mul(&scale)?.mul(weight)?.to_dtype(x.dtype())
}
