//! Pooling and resizing, one channel's plane at a time.

use super::pointwise::fill;
use super::reduce::beats;
use super::threads::side_by_side;
use crate::backend::{Operand, Window};

/// Visits each output element with its index, its input plane's first index, its row and its column.
#[allow(unsafe_code, reason = "threads write to separate cells of one buffer")]
fn for_each_output(y: &Operand, x: &Operand, visit: impl Fn(usize, usize, usize, usize)) {
    let (height, width) = (y.layout.shape[2], y.layout.shape[3]);
    let plane_size = x.layout.shape[2] * x.layout.shape[3];
    let of_plane = |plane: usize| {
        for row in 0..height {
            for column in 0..width {
                visit((plane * height + row) * width + column, plane * plane_size, row, column);
            }
        }
    };
    // SAFETY: each kernel of this file writes only the plane that it visits, of a new tensor.
    unsafe { side_by_side(y.layout.shape[0] * y.layout.shape[1], y.layout.numel(), &of_plane) }
}

pub(super) fn max_pool(window: Window, y: &Operand, index: &Operand, x: &Operand) {
    let (height, width) = (x.layout.shape[2], x.layout.shape[3]);
    let (inputs, outputs) = (x.floats(), y.floats());
    for_each_output(y, x, |out, plane, row, column| {
        let value = |at: usize| inputs[plane + at].get();
        let rows = (0..window.height).filter_map(|tap| window.input(row, tap, height));
        let columns = || (0..window.width).filter_map(|tap| window.input(column, tap, width));
        let places = rows.flat_map(|row| columns().map(move |column| row * width + column));
        if let Some(best) =
            places.reduce(|best, at| if beats(value(at), value(best)) { at } else { best })
        {
            outputs[out].set(value(best));
            index.set_index(out, best);
        }
    });
}

pub(super) fn max_pool_backward(dx: &Operand, g: &Operand, index: &Operand) {
    fill(dx, 0.0);
    let (sums, grads) = (dx.floats(), g.floats());
    for_each_output(g, dx, |out, plane, _, _| {
        let sum = &sums[plane + index.get_index(out)];
        sum.set(sum.get() + grads[out].get());
    });
}

pub(super) fn bilinear(y: &Operand, x: &Operand) {
    let (inputs, outputs) = (x.floats(), y.floats());
    for_each_output(y, x, |out, plane, row, column| {
        let terms = corners(y, x, row, column).map(|(at, share)| share * inputs[plane + at].get());
        outputs[out].set(terms.iter().sum());
    });
}

pub(super) fn bilinear_backward(dx: &Operand, g: &Operand) {
    fill(dx, 0.0);
    let (sums, grads) = (dx.floats(), g.floats());
    for_each_output(g, dx, |out, plane, row, column| {
        for (at, share) in corners(g, dx, row, column) {
            sums[plane + at].set(sums[plane + at].get() + share * grads[out].get());
        }
    });
}

/// The four places in `x`'s plane that an element of `y` is mixed from, each with its share.
fn corners(y: &Operand, x: &Operand, row: usize, column: usize) -> [(usize, f32); 4] {
    let neighbours = |dim: usize, at: usize| {
        let size = x.layout.shape[dim];
        let source =
            ((at as f32 + 0.5) * (size as f32 / y.layout.shape[dim] as f32) - 0.5).max(0.0);
        let before = (source as usize).min(size - 1);
        let share = source - before as f32;
        [(before, 1.0 - share), ((before + 1).min(size - 1), share)]
    };
    let (rows, columns) = (neighbours(2, row), neighbours(3, column));
    std::array::from_fn(|corner| {
        let ((row, down), (column, across)) = (rows[corner / 2], columns[corner % 2]);
        (row * x.layout.shape[3] + column, down * across)
    })
}
