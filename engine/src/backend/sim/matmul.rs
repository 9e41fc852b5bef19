//! Matrix products, through the `matrixmultiply` crate.

use std::cell::Cell;
use std::ops::Range;

use super::pointwise::copy;
use super::threads::in_parts;
use crate::DType;
use crate::backend::{Buffer, HostBuffer, Operand};
use crate::layout::Layout;

/// The side of the `f32` tiles that 16-bit matrices pass through: three tiles are 768 KiB.
const TILE: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Matrix<'a> {
    pub cells: &'a [Cell<f32>],
    pub shape: [usize; 2],
    pub strides: [usize; 2],
}

impl<'a> Matrix<'a> {
    fn of(operand: &Operand<'a>) -> Matrix<'a> {
        let Layout { shape, strides, .. } = operand.layout;
        Matrix {
            cells: operand.floats(),
            shape: [shape[0], shape[1]],
            strides: [strides[0], strides[1]],
        }
    }

    pub fn transposed(mut self) -> Matrix<'a> {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    /// The addresses from the first element to the last. Panics if they reach outside `cells`.
    fn extent(&self) -> Range<*const Cell<f32>> {
        let reach = |dim: usize| (self.shape[dim] - 1).saturating_mul(self.strides[dim]);
        let is_empty = self.shape.contains(&0);
        let len = if is_empty { 0 } else { reach(0).saturating_add(reach(1)).saturating_add(1) };
        self.cells[..len].as_ptr_range()
    }

    fn overlaps(&self, other: &Matrix) -> bool {
        let (own, other) = (self.extent(), other.extent());
        own.start.max(other.start) < own.end.min(other.end)
    }

    /// Whether each row ends before the next begins, so that no two elements share a place.
    fn has_separate_rows(&self) -> bool {
        let ([rows, columns], [down, across]) = (self.shape, self.strides);
        (columns <= 1 || across > 0) && (rows <= 1 || down > columns.saturating_sub(1) * across)
    }
}

/// `out = x·y`, or `out += x·y`.
///
/// # Panics
///
/// If the shapes do not fit, if a matrix reaches outside its cells, or if `out` overlaps `x`, `y`
/// or itself.
#[allow(unsafe_code, reason = "sgemm takes raw pointers")]
pub(super) fn multiply(out: Matrix, x: Matrix, y: Matrix, accumulate: bool) {
    let ([m, k], [_, n]) = (x.shape, y.shape);
    assert!(out.shape == [m, n] && y.shape == [k, n]);
    if m == 0 || n == 0 {
        return;
    }
    assert!(!out.overlaps(&x) && !out.overlaps(&y));
    assert!(out.has_separate_rows() || out.transposed().has_separate_rows());
    let raw = |matrix: Matrix| {
        let [down, across] = matrix.strides.map(|stride| stride as isize);
        (matrix.cells.as_ptr().cast::<f32>().cast_mut(), down, across)
    };
    let (out, x, y, keep) = (raw(out), raw(x), raw(y), f32::from(accumulate));
    // SAFETY: by the checks above, every access is inside the slices and each element of `out` has
    // a place of its own. Cells may be written through a shared reference.
    unsafe {
        matrixmultiply::sgemm(
            m, k, n, 1.0, x.0, x.1, x.2, y.0, y.1, y.2, keep, out.0, out.1, out.2,
        );
    }
}

pub(super) fn batched(out: &Operand, x: &Operand, y: &Operand, accumulate: bool) {
    for batch in 0..out.layout.shape[0] {
        let [out, x, y] = [out, x, y].map(|operand| operand.select(0, batch));
        if out.dtype == DType::F32 {
            by_rows(&out, &x, &y, accumulate);
        } else {
            through_tiles(&out, &x, &y, accumulate);
        }
    }
}

#[allow(unsafe_code, reason = "threads write to separate cells of one buffer")]
fn by_rows(out: &Operand, x: &Operand, y: &Operand, accumulate: bool) {
    let multiply_rows = |rows: Range<usize>| {
        let [out, x] = [out, x].map(|all| all.with(all.layout.narrowed(0, rows.start, rows.len())));
        multiply(Matrix::of(&out), Matrix::of(&x), Matrix::of(y), accumulate);
    };
    let multiplications = out.layout.numel().saturating_mul(x.layout.shape[1]);
    // SAFETY: a part writes only its own rows of `out`, which is neither input.
    unsafe { in_parts(out.layout.shape[0], multiplications, &multiply_rows) }
}

/// Each result is summed in `f32` and rounded once.
fn through_tiles(out: &Operand, x: &Operand, y: &Operand, accumulate: bool) {
    let scratch =
        [(); 3].map(|()| Buffer::Host(HostBuffer::F32(vec![Cell::new(0.0); TILE * TILE].into())));
    let widened = |part: &Operand, slot: usize| {
        let layout = Layout::contiguous(&part.layout.shape);
        let wide = Operand { buffer: &scratch[slot], dtype: DType::F32, layout };
        copy(&wide, part);
        wide
    };
    let starts = |size: usize| (0..size.max(1)).step_by(TILE);
    for row in starts(out.layout.shape[0]) {
        for column in starts(out.layout.shape[1]) {
            let part = tile(out, row, column);
            let total = widened(&part, 0);
            for inner in starts(x.layout.shape[1]) {
                let (x, y) =
                    (widened(&tile(x, row, inner), 1), widened(&tile(y, inner, column), 2));
                multiply(
                    Matrix::of(&total),
                    Matrix::of(&x),
                    Matrix::of(&y),
                    accumulate || inner > 0,
                );
            }
            copy(&part, &total);
        }
    }
}

fn tile<'a>(matrix: &Operand<'a>, row: usize, column: usize) -> Operand<'a> {
    let cut = |layout: Layout, dim, start| {
        layout.narrowed(dim, start, TILE.min(layout.shape[dim] - start))
    };
    matrix.with(cut(cut(matrix.layout, 0, row), 1, column))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Squares the 2×2 matrix in the first four of eight cells, into a matrix among the same cells.
    fn square_into(start: usize, strides: [usize; 2]) -> Vec<f32> {
        let cells = vec![Cell::new(1.0); 8];
        let x = Matrix { cells: &cells, shape: [2, 2], strides: [2, 1] };
        multiply(Matrix { cells: &cells[start..], strides, ..x }, x, x, false);
        cells.iter().map(Cell::get).collect()
    }

    #[test]
    fn multiply_refuses_an_output_that_overlaps_or_overruns() {
        assert_eq!(square_into(4, [1, 2])[4..], [2.0; 4]);
        for (start, strides) in [(3, [2, 1]), (5, [2, 1]), (4, [1, 1]), (4, [usize::MAX, 1])] {
            assert!(std::panic::catch_unwind(|| square_into(start, strides)).is_err());
        }
    }
}
