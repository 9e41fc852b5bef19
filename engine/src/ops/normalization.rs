//! What the norm ops share.

use crate::backend::Kernel;
use crate::device::{Elements, launch};
use crate::error::ensure;
use crate::{Result, Tensor};

/// Added to a variance before its root is taken, as in PyTorch's norm layers.
pub(super) const EPS: f32 = 1e-5;

/// Batch norm and layer norm run the same kernels. Both see their input as `[outer, groups, inner]`,
/// with a mean and a variance for each group: a channel in batch norm, and a row in layer norm.
pub(super) struct Normalization {
    /// Whether the mean and the variance are the input's own, so that they depend on it.
    pub own_moments: bool,
    /// Whether the weight has a number for each group, and not one for each inner position.
    pub per_group: bool,
}

impl Normalization {
    /// Fills those of the three gradients that there is room for.
    pub fn gradients(
        self,
        [grad, x, mean, variance, weight]: [Elements; 5],
        of_input: Option<Elements>,
        of_weight: Option<&Tensor>,
        of_bias: Option<&Tensor>,
    ) -> Result<()> {
        let Normalization { own_moments, per_group } = self;
        if let Some(result) = of_input {
            let kernel = Kernel::NormalizeBackward { eps: EPS, own_moments };
            launch(kernel, [result], [grad, x, mean, variance, weight])?;
        }
        if let Some(result) = of_weight {
            let kernel = Kernel::NormalizeWeightBackward { eps: EPS, per_group };
            launch(
                kernel,
                [result.reshaped_elements(&[result.numel()])],
                [grad, x, mean, variance],
            )?;
        }
        if let Some(result) = of_bias {
            let sums = if per_group { [1, result.numel(), 1] } else { [1, 1, result.numel()] };
            launch(Kernel::Sum { divisor: 1.0 }, [result.reshaped_elements(&sums)], [grad])?;
        }
        Ok(())
    }
}

/// How many rows `x` has, and how wide they are, if each has the shape of `weight`.
pub(super) fn normalized_rows(x: &Tensor, weight: &Tensor) -> Result<[usize; 2]> {
    ensure!(
        weight.dim() > 0 && x.shape().ends_with(weight.shape()),
        Shape,
        "the input's shape {:?} must end with the weight's, {:?}",
        x.shape(),
        weight.shape()
    );
    Ok([x.shape()[..x.dim() - weight.dim()].iter().product(), weight.numel()])
}
