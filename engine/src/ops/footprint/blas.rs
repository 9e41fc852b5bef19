//! What a call of cuBLAS costs: a workspace, and a copy of each operand that it cannot read.

use std::borrow::Cow;

use crate::autograd::is_in_backward;
use crate::call::Pass;
use crate::layout::Layout;
use crate::{Device, Result, Tensor};

enum Library {
    Cublas,
    CublasLt,
}

/// `getCurrentCUDABlasHandle`, for a product of `left` into `out`.
pub fn blas_workspace(out: &Tensor, left: &Tensor) -> Result<()> {
    if has_work(out, left) { workspace(out.device(), Library::Cublas) } else { Ok(()) }
}

/// `addmm_out_cuda_impl`, which has cuBLASLt add the bias where it can.
pub fn addmm_workspace(out: &Tensor, bias: &Tensor, right: &Tensor) -> Result<()> {
    let adds_bias = bias.is_contiguous() && right.shape().iter().all(|&size| size > 1);
    let library = if adds_bias { Library::CublasLt } else { Library::Cublas };
    if has_work(out, right) { workspace(out.device(), library) } else { Ok(()) }
}

fn workspace(device: &Device, library: Library) -> Result<()> {
    let Some(card) = device.card() else { return Ok(()) };
    let bytes = match library {
        // A workspace that is kept serves both.
        Library::CublasLt if !card.keeps_workspaces => card.cublaslt_workspace,
        Library::CublasLt | Library::Cublas => card.cublas_workspace,
    };
    let thread = if is_in_backward() { Pass::Backward } else { Pass::Forward };
    device.allocate_workspace(thread, bytes)?;
    if !card.keeps_workspaces {
        device.clear_workspaces();
    }
    Ok(())
}

/// `prepare_matrix_for_cublas`: a matrix's rows, or its columns, must be contiguous.
pub fn blas_operand<'a>(out: &Tensor, matrix: &'a Tensor) -> Result<Cow<'a, Tensor>> {
    let layout = matrix.layout();
    let (rows, columns) = (layout.rank() - 2, layout.rank() - 1);
    let runs_along = |inner: usize, outer: usize| {
        layout.strides[inner] == 1 && layout.strides[outer] >= layout.shape[inner].max(1)
    };
    let is_packed = match layout.rank() {
        2 => layout.is_dense(),
        _ => layout.is_contiguous() && !layout.strides[1..].contains(&0),
    };
    if is_packed || runs_along(rows, columns) || runs_along(columns, rows) || !has_work(out, matrix)
    {
        return Ok(Cow::Borrowed(matrix));
    }
    matrix.copied_as(Layout::contiguous(matrix.shape())).map(Cow::Owned)
}

/// `addmv_out_cuda`, which copies a vector that was expanded.
pub fn gemv_vector(out: &Tensor, vector: &Tensor) -> Result<Tensor> {
    let is_expanded = vector.strides() == [0];
    if is_expanded && has_work(out, vector) { vector.packed() } else { Ok(vector.clone()) }
}

fn has_work(out: &Tensor, operand: &Tensor) -> bool {
    out.numel() > 0 && operand.numel() > 0
}
