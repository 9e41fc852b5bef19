//! PyTorch's footprint: its choices of kernel, and the memory that those kernels take for
//! themselves. Our kernels need none of it, but it counts. Each function names the one that it
//! follows in PyTorch, and only these read a device's [`Card`](crate::Card).

mod attention;
mod batch_norm;
mod blas;
mod embedding;
mod matmul;
mod memory_format;
mod optimizer;
mod reduction;

pub(super) use attention::{AttentionGradients, AttentionInputs, AttentionOutputs, FusedAttention};
pub(super) use batch_norm::{BatchNormKernel, batch_norm_of_nothing, by_channel};
pub(super) use blas::{addmm_workspace, blas_operand, blas_workspace, gemv_vector};
pub(super) use embedding::embedding_sort;
pub(super) use matmul::{Product, is_in_column_order, matmul_product, squeezes_batch};
pub(super) use memory_format::{MemoryFormat, has_fused_rms_norm, upsampling_input};
pub use optimizer::Implementation;
pub(crate) use optimizer::*;
pub(crate) use reduction::{reduction_input, reduction_staging};

use crate::{DType, Result, Tensor};

impl Tensor {
    /// Room for `count` elements on this tensor's device.
    pub(crate) fn scratch(&self, count: usize, dtype: DType) -> Result<Tensor> {
        Tensor::empty(&[count], dtype, self.device())
    }

    /// A `clone` that only sets the peak. An op frees its receiver as it returns, but PyTorch's C++
    /// keeps each temporary to the end of the statement, and so does `f()?.keep_alive().g()`.
    pub(crate) fn keep_alive(&self) -> Tensor {
        self.clone()
    }
}
