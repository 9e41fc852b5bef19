//! The two implementations of batch norm in PyTorch, and what each allocates.

use super::memory_format::MemoryFormat;
use crate::autograd::Backward;
use crate::layout::Layout;
use crate::{DType, Result, Tensor};

/// For the gradients of the input, the weight and the bias, as far as they are computed.
type Results = [Option<Tensor>; 3];

#[derive(Clone, Copy)]
pub struct BatchNormKernel {
    is_cudnn: bool,
    training: bool,
}

impl BatchNormKernel {
    /// `_select_batch_norm_backend`.
    pub fn choose(x: &Tensor, weight: &Tensor, training: bool) -> BatchNormKernel {
        let has_types = x.dtype() != DType::Bf16 && weight.dtype() == DType::F32;
        BatchNormKernel { is_cudnn: has_types && x.dim() > 2, training }
    }

    pub fn node_name(self) -> &'static str {
        if self.is_cudnn { "CudnnBatchNormBackward0" } else { "NativeBatchNormBackward0" }
    }

    /// cuDNN needs a packed input, and that copy is what gets saved. PyTorch's own kernel needs
    /// none, but ours does for an image whose rows are not evenly spaced.
    pub fn input(self, x: &Tensor) -> Result<Tensor> {
        let format = MemoryFormat::of([x]);
        let is_readable = if self.is_cudnn { format.fits(x) } else { by_channel(x).is_some() };
        if is_readable { Ok(x.clone()) } else { x.copy_as(format.layout(x.shape())) }
    }

    pub fn output(self, x: &Tensor) -> Result<Tensor> {
        if self.is_cudnn { MemoryFormat::of([x]).empty_like(x) } else { x.empty_like(x.dtype()) }
    }

    /// Room for the mean and the variance. Only cuDNN reads the running ones where they are.
    pub fn moments(self, x: &Tensor) -> Result<Option<[Tensor; 2]>> {
        if self.is_cudnn && !self.training {
            return Ok(None);
        }
        let moments = [per_channel(x)?, per_channel(x)?];
        if self.training && !self.is_cudnn && is_channels_last(x) {
            stage_sums(x, 4)?;
        } else if self.training && !self.is_cudnn && !x.is_contiguous() && x.dtype() != DType::F32 {
            // Its general reduction reads only `f32`.
            x.scratch(x.numel(), DType::F32)?;
        }
        Ok(Some(moments))
    }

    /// `cudnn_batch_norm_backward` and `batch_norm_backward_cuda`. Calls `compute` with the
    /// output's gradient and room for the results, while the kernels' own tensors are allocated.
    pub fn backward(
        self,
        back: &Backward,
        x: &Tensor,
        weight: &Tensor,
        compute: impl FnOnce(&Tensor, &Results) -> Result<()>,
    ) -> Result<Results> {
        let needs = [0, 1, 2].map(|input| back.needs(input));
        let reduces = self.training || needs[1] || needs[2];
        let is_one_kernel = reduces && needs[0] && !is_channels_last(x);
        let lacks_deviations = self.is_cudnn && !self.training && !is_one_kernel;
        let _deviations = lacks_deviations.then(|| per_channel(x)).transpose()?;
        let grad = back.grad();
        let is_packed = self.is_cudnn && self.training || by_channel(&grad).is_none();
        let grad = if is_packed { MemoryFormat::of([x]).pack(&grad)? } else { grad };

        let like = |tensor: &Tensor, wanted: bool| {
            wanted.then(|| tensor.new_empty(tensor.shape())).transpose()
        };
        let are_channels_last = is_channels_last(x) && is_channels_last(&grad);
        let mut _sums = None;
        let results = if self.is_cudnn && self.training {
            [Some(MemoryFormat::of([x]).empty_like(x)?), like(weight, true)?, like(weight, true)?]
        } else if is_one_kernel || !reduces {
            [back.room_for(0, x)?, back.room_for(1, weight)?, back.room_for(2, weight)?]
        } else {
            // One kernel reduces, and a second one spreads its sums over the input's gradient.
            // The one for channels that lie last computes all four, whether needed or not.
            if are_channels_last || needs[0] {
                _sums = Some([per_channel(x)?, per_channel(x)?]);
            }
            let of_weight = like(weight, are_channels_last || needs[1])?;
            let of_bias = like(weight, are_channels_last || needs[2])?;
            if are_channels_last {
                stage_sums(x, 2)?;
            }
            let of_input =
                || if are_channels_last { x.empty_like(x.dtype()) } else { x.new_empty(x.shape()) };
            [needs[0].then(of_input).transpose()?, of_weight, of_bias]
        };
        compute(&grad, &results)?;
        Ok(results)
    }
}

/// `batch_norm` on an empty input, which still links its result to the parameters.
pub fn batch_norm_of_nothing(x: Tensor, weight: &Tensor, bias: &Tensor) -> Result<Tensor> {
    let _moments = [per_channel(&x)?, per_channel(&x)?];
    let number = |x: &Tensor| if x.numel() > 0 { x.clone().select(0, 0) } else { x.clone().sum() };
    x.copy()?.mul(number(weight)?)?.add(number(bias)?)
}

/// `flexible_launch_configs`. With many rows, several blocks of 512 threads share each channel, and
/// each stages `sums` numbers.
fn stage_sums(x: &Tensor, sums: usize) -> Result<()> {
    let (channels, power_below) = (x.shape()[1], |n: usize| 1_usize << n.ilog2());
    let threads_down = (x.numel() / channels).div_ceil(16);
    let height = power_below(threads_down).min(512 / power_below(channels).min(32));
    let width = power_below(channels).min(512 / height);
    let blocks_down = threads_down.div_ceil(height).min(128);
    if blocks_down >= 8 {
        let _sums = x.scratch(sums * channels * blocks_down, DType::F32)?;
        let _counters = x.scratch(channels.div_ceil(width), DType::F32)?;
    }
    Ok(())
}

fn per_channel(x: &Tensor) -> Result<Tensor> {
    x.scratch(x.shape()[1], DType::F32)
}

/// `batch_norm_use_channels_last_kernels`: each position's channels lie side by side.
fn is_channels_last(tensor: &Tensor) -> bool {
    match tensor.dim() {
        4 => MemoryFormat::ChannelsLast.fits(tensor),
        _ => tensor.is_contiguous() && tensor.strides()[1] == 1,
    }
}

/// The layout as `[batch, channels, positions]`, if a view can give it that shape.
pub fn by_channel(tensor: &Tensor) -> Option<Layout> {
    let shape = tensor.shape();
    tensor.layout().reshaped(&[shape[0], shape[1], shape[2..].iter().product()])
}
