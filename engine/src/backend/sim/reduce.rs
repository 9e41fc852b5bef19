//! Kernels that combine the elements along some dimensions.

use super::threads::side_by_side;
use super::walk::{Lane, for_each_lane, for_each_row};
use crate::backend::Operand;

/// For each element of `out`, folds the elements of `x` that reduce to it, and lets `set` write it.
#[allow(unsafe_code, reason = "threads write to separate cells of one buffer")]
fn fold<T: Copy>(
    out: &Operand,
    x: &Operand,
    first: T,
    combine: impl Fn(T, Lane) -> T,
    set: impl Fn(usize, T),
) {
    // `starts` has the first term of each result, and `terms` leads from there to the others.
    let (mut starts, mut terms) = (x.layout, x.layout);
    starts.shape = out.layout.shape;
    for (size, &kept) in terms.shape.iter_mut().zip(&out.layout.shape) {
        *size = if kept == 1 { *size } else { 1 };
    }
    let of_element = |i| {
        let (mut terms, mut result) = (terms, first);
        terms.offset = starts.position(i);
        for_each_lane([&x.with(terms)], |[lane]| result = combine(result, lane));
        set(i, result);
    };
    // SAFETY: `set` writes only element `i` of `out`, which is a new tensor.
    unsafe { side_by_side(out.layout.numel(), x.layout.numel(), &of_element) }
}

pub(super) fn sum(out: &Operand, x: &Operand, divisor: f32) {
    if out.dtype.is_floating_point() {
        let set = |i, total: f64| out.set(i, (total / f64::from(divisor)) as f32);
        fold(out, x, 0.0, |total, lane| total + lane.sum(), set);
    } else {
        let set = |i, total| out.set_integer(i, total);
        fold(out, x, 0, |total, lane| lane.integers().fold(total, i64::wrapping_add), set);
    }
}

pub(super) fn max(out: &Operand, x: &Operand) {
    if out.dtype.is_floating_point() {
        let larger = |best, value| if beats(value, best) { value } else { best };
        let set = |i, best| out.set(i, best);
        fold(out, x, f32::NEG_INFINITY, |best, lane| lane.values().fold(best, larger), set);
    } else {
        let set = |i, best| out.set_integer(i, best);
        fold(out, x, i64::MIN, |best, lane| lane.integers().fold(best, i64::max), set);
    }
}

pub(super) fn norm(out: &Operand, x: &Operand) {
    let squares = |lane: Lane| lane.values().map(|x| f64::from(x * x)).sum::<f64>();
    let set = |i, total: f64| out.set(i, (total as f32).sqrt());
    fold(out, x, 0.0, |total, lane| total + squares(lane), set);
}

pub(super) fn argmax(out: &Operand, x: &Operand) {
    let (mut row, is_float) = (0, x.dtype.is_floating_point());
    for_each_row([*x], |[x]| {
        let wins = |i, best| {
            if is_float {
                beats(x.get(i), x.get(best))
            } else {
                x.get_integer(i) > x.get_integer(best)
            }
        };
        let best = (1..x.len).fold(0, |best, i| if wins(i, best) { i } else { best });
        out.set_index(row, best);
        row += 1;
    });
}

/// NaN counts as the largest value, and the earlier one wins a tie.
pub(super) fn beats(later: f32, earlier: f32) -> bool {
    later > earlier || (later.is_nan() && !earlier.is_nan())
}

pub(super) fn softmax(y: &Operand, x: &Operand, log: bool) {
    for_each_row([*y, *x], |[y, x]| {
        // Subtracting the largest value keeps `exp` from overflowing.
        let largest = x.values().fold(f32::NEG_INFINITY, f32::max);
        let total = x.values().map(|x| f64::from((x - largest).exp())).sum::<f64>() as f32;
        let log_total = total.ln();
        for (i, shifted) in x.values().map(|x| x - largest).enumerate() {
            y.set(i, if log { shifted - log_total } else { shifted.exp() / total });
        }
    });
}

pub(super) fn softmax_backward(dx: &Operand, g: &Operand, y: &Operand, log: bool) {
    for_each_row([*dx, *g, *y], |[dx, g, y]| {
        let total = g.sum() as f32;
        for (i, y) in y.values().enumerate() {
            dx.set(i, g.get(i) - total * if log { y.exp() } else { y });
        }
    });
}
