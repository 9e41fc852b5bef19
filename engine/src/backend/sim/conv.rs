//! Convolution as a matrix product: the weights times the image's patches, laid out as columns.

#![allow(unsafe_code, reason = "threads write to separate cells of one buffer")]

use std::cell::Cell;
use std::ops::Range;

use super::matmul::{Matrix, multiply};
use super::pointwise::fill;
use super::threads::in_parts;
use crate::backend::{Operand, Window};

/// The patches are unfolded in tiles of at most this many taps and pixels, which is 4 MiB.
const TILE: usize = 1024;

/// The three tensors of `y = conv(x, weight)`. In backward, gradients stand in for two of them.
pub(super) struct Convolution<'a> {
    pub window: Window,
    pub x: &'a Operand<'a>,
    pub weight: &'a Operand<'a>,
    pub y: &'a Operand<'a>,
}

impl Convolution<'_> {
    pub fn write_y(&self) {
        if self.taps() == 0 {
            return fill(self.y, 0.0);
        }
        let of_samples = |samples: Range<usize>| {
            self.for_each_tile(samples, 0..self.taps(), |tile| {
                tile.unfold();
                multiply(tile.y, tile.weight, tile.patches, tile.taps.start > 0);
            });
        };
        // SAFETY: a part writes only its own samples of `y`, which is a new tensor.
        unsafe { in_parts(self.samples(), self.multiplications(), &of_samples) }
    }

    pub fn write_x(&self) {
        let of_samples = |samples: Range<usize>| {
            // Folding adds to `x`. Where `x` is its own patches, the product replaces it.
            if !self.window.sees_single_pixels() || self.y.layout.numel() == 0 {
                samples.clone().for_each(|sample| fill(&self.x.select(0, sample), 0.0));
            }
            self.for_each_tile(samples, 0..self.taps(), |tile| {
                multiply(tile.patches, tile.weight.transposed(), tile.y, false);
                tile.fold();
            });
        };
        // SAFETY: a part writes only its own samples of `x`, which is a new tensor.
        unsafe { in_parts(self.samples(), self.multiplications(), &of_samples) }
    }

    pub fn write_weight(&self) {
        let of_taps = |taps: Range<usize>| {
            for row in self.weight.floats().chunks(self.taps()) {
                row[taps.clone()].iter().for_each(|cell| cell.set(0.0));
            }
            self.for_each_tile(0..self.samples(), taps, |tile| {
                tile.unfold();
                multiply(tile.weight, tile.y, tile.patches.transposed(), true);
            });
        };
        // SAFETY: a part writes only its own taps of `weight`, which is a new tensor.
        unsafe { in_parts(self.taps(), self.multiplications(), &of_taps) }
    }

    fn samples(&self) -> usize {
        self.x.layout.shape[0]
    }

    /// The weights that one output element is made with.
    fn taps(&self) -> usize {
        self.weight.layout.shape[1..].iter().product()
    }

    fn multiplications(&self) -> usize {
        self.y.layout.numel().saturating_mul(self.taps())
    }

    fn for_each_tile(&self, samples: Range<usize>, taps: Range<usize>, visit: impl Fn(&Tile)) {
        let (outs, out_width) = (self.y.layout.shape[1], self.y.layout.shape[3]);
        let all_pixels = self.y.layout.shape[2] * out_width;
        let is_unfolded = self.window.sees_single_pixels();
        let room = if is_unfolded { 0 } else { taps.len().min(TILE) * all_pixels.min(TILE) };
        let scratch = vec![Cell::new(0.0); room];
        let matrix = |cells, shape, down| Matrix { cells, shape, strides: [down, 1] };
        for sample in samples.filter(|_| outs > 0) {
            let (image, y) = (self.x.select(0, sample), self.y.select(0, sample).floats());
            for pixels in tiles(0..all_pixels) {
                for taps in tiles(taps.clone()) {
                    let (patches, down) = if is_unfolded {
                        (&image.floats()[taps.start * all_pixels + pixels.start..], all_pixels)
                    } else {
                        (&scratch[..], pixels.len())
                    };
                    let weight = &self.weight.floats()[taps.start..];
                    visit(&Tile {
                        y: matrix(&y[pixels.start..], [outs, pixels.len()], all_pixels),
                        weight: matrix(weight, [outs, taps.len()], self.taps()),
                        patches: matrix(patches, [taps.len(), pixels.len()], down),
                        taps,
                        pixels: pixels.clone(),
                        window: self.window,
                        image,
                        out_width,
                    });
                }
            }
        }
    }
}

fn tiles(all: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    all.clone().step_by(TILE).map(move |start| start..all.end.min(start + TILE))
}

/// A part of one image's product `y[out, pixels] = weight[out, taps] · patches[taps, pixels]`.
struct Tile<'a> {
    y: Matrix<'a>,
    weight: Matrix<'a>,
    patches: Matrix<'a>,
    taps: Range<usize>,
    pixels: Range<usize>,
    window: Window,
    image: Operand<'a>,
    out_width: usize,
}

impl Tile<'_> {
    fn unfold(&self) {
        self.for_each_tap(|patch| patch.set(0.0), |patch, pixel| patch.set(pixel.get()));
    }

    fn fold(&self) {
        self.for_each_tap(|_| {}, |patch, pixel| pixel.set(pixel.get() + patch.get()));
    }

    /// Visits each element of the patches: over the padding, or with the image's element under it.
    fn for_each_tap(&self, padding: impl Fn(&Cell<f32>), pair: impl Fn(&Cell<f32>, &Cell<f32>)) {
        if self.window.sees_single_pixels() {
            return;
        }
        let Window { height: tap_rows, width: tap_columns, stride, dilation, padding: margin } =
            self.window;
        let (image, height, width) =
            (self.image.floats(), self.image.layout.shape[1], self.image.layout.shape[2]);
        for (tap, mut patches) in
            self.taps.clone().zip(self.patches.cells.chunks(self.pixels.len()))
        {
            let (channel, tap_row, shift) = (
                tap / (tap_rows * tap_columns),
                tap / tap_columns % tap_rows,
                tap % tap_columns * dilation,
            );
            // The output columns for which this tap lies on the image.
            let [from, to] =
                [margin, margin + width].map(|edge| edge.saturating_sub(shift).div_ceil(stride));
            let (mut out_row, mut first) =
                (self.pixels.start / self.out_width, self.pixels.start % self.out_width);
            while !patches.is_empty() {
                let (run, rest) = patches.split_at(patches.len().min(self.out_width - first));
                let [start, end] =
                    [from, to].map(|column| column.saturating_sub(first).min(run.len()));
                match self.window.input(out_row, tap_row, height).filter(|_| start < end) {
                    None => run.iter().for_each(&padding),
                    Some(row) => {
                        run[..start].iter().chain(&run[end..]).for_each(&padding);
                        let pixels = &image[(channel * height + row) * width
                            + (first + start) * stride
                            + shift
                            - margin..];
                        let inside = run[start..end].iter();
                        // Only a step that is known to be 1 is vectorised.
                        if stride == 1 {
                            inside.zip(pixels).for_each(|(patch, pixel)| pair(patch, pixel));
                        } else {
                            inside
                                .zip(pixels.iter().step_by(stride))
                                .for_each(|(patch, pixel)| pair(patch, pixel));
                        }
                    }
                }
                (patches, out_row, first) = (rest, out_row + 1, 0);
            }
        }
    }
}

impl Window {
    /// Then an image is its own patches, and needs no unfolding.
    fn sees_single_pixels(&self) -> bool {
        matches!(self, Window { height: 1, width: 1, stride: 1, padding: 0, .. })
    }

    /// Where an output position and a tap meet on an axis of `size`, unless that is in the padding.
    #[inline]
    pub(super) fn input(&self, output: usize, tap: usize, size: usize) -> Option<usize> {
        (output * self.stride + tap * self.dilation)
            .checked_sub(self.padding)
            .filter(|&at| at < size)
    }
}
