//! Attention that never holds its matrix, after Dao and others, "FlashAttention" (2022).
//!
//! Each tile of the matrix is computed, multiplied by and forgotten. Backward computes it again,
//! from the queries, the keys and one saved number for each row.

#![allow(unsafe_code, reason = "threads write to separate cells of one buffer")]

use std::cell::Cell;
use std::ops::Range;

use super::matmul::{Matrix, multiply};
use super::threads::in_parts;
use super::walk::{Lane, for_each_row, total};
use crate::backend::Operand;

/// A tile of the attention matrix has at most this many queries and keys.
const SIDE: usize = 128;

/// The operands of `Kernel::Attention`, or one head of each.
#[derive(Clone, Copy)]
pub(super) struct Attention<'a> {
    pub q: Operand<'a>,
    pub k: Operand<'a>,
    pub v: Operand<'a>,
    pub mask: Operand<'a>,
    pub out: Operand<'a>,
    pub logsumexp: Operand<'a>,
    pub scale: f32,
    pub causal: bool,
}

impl<'a> Attention<'a> {
    pub fn forward(&self) {
        let of_heads = |heads: Range<usize>| {
            for head in heads.map(|index| self.head(index)) {
                tiles(&head.q).for_each(|queries| head.attend(&queries));
            }
        };
        // SAFETY: a part writes only its own heads of the outputs, which are new tensors.
        unsafe { in_parts(heads_in(&self.q), self.multiplications(), &of_heads) }
    }

    /// Softmax in one pass. Each row keeps its largest score so far, and the sum of
    /// `exp(score − largest)`. When the largest grows, what the row has summed shrinks to match.
    fn attend(&self, queries: &Range<usize>) {
        let mut q = Tile::load(&self.q, queries);
        let mut out = Tile::zeros(queries.len(), self.v.layout.shape[1]);
        let mut rows = vec![(f32::NEG_INFINITY, 0.0); queries.len()];
        for keys in tiles(&self.k).filter(|keys| self.sees(queries, keys)) {
            let mut weights = self.scores(&mut q, &mut Tile::load(&self.k, &keys), queries, &keys);
            for ((scores, out), (largest, sum)) in weights.rows().zip(out.rows()).zip(&mut rows) {
                let before = *largest;
                *largest = scores.iter().copied().fold(before, f32::max);
                let shift = if *largest == f32::NEG_INFINITY { 0.0 } else { *largest };
                scores.iter_mut().for_each(|score| *score = (*score - shift).exp());
                let factor = (before - shift).exp();
                out.iter_mut().for_each(|value| *value *= factor);
                *sum = *sum * factor + total(scores) as f32;
            }
            out.add_product(weights.matrix(), Tile::load(&self.v, &keys).matrix());
        }
        for ((out, (largest, sum)), query) in out.rows().zip(rows).zip(queries.clone()) {
            // A query whose keys are all masked gets zeros.
            out.iter_mut().for_each(|value| *value = if sum == 0.0 { 0.0 } else { *value / sum });
            if self.logsumexp.layout.numel() > 0 {
                self.logsumexp.set(query, largest + sum.ln());
            }
        }
        out.store(&self.out, queries, 1.0);
    }

    /// The queries' gradient is summed over the keys, and the others over the queries. Each has a
    /// pass of its own, so that a sum stays in `f32` until it is complete.
    pub fn backward(&self, g: Operand, [dq, dk, dv, dmask]: [Operand; 4], delta: Operand) {
        let group = heads_in(&self.q) / heads_in(&self.k);
        let of_key_heads = |key_heads: Range<usize>| {
            for first in key_heads.map(|index| index * group) {
                let heads = (first..first + group).map(|index| {
                    let [g, delta, dq, dmask] =
                        [g, delta, dq, dmask].map(|x| self.head_of(x, index));
                    (Backward { head: self.head(index), g, delta }, dq, dmask)
                });
                for (backward, dq, dmask) in heads.clone() {
                    tiles(&dq).for_each(|queries| backward.of_queries(&queries, &dq, &dmask));
                }
                let [dk, dv] = [dk, dv].map(|x| self.head_of(x, first));
                for keys in tiles(&dk) {
                    let mut sums = [dk, dv].map(|x| Tile::zeros(keys.len(), x.layout.shape[1]));
                    heads
                        .clone()
                        .for_each(|(backward, ..)| backward.add_for_keys(&keys, &mut sums));
                    sums[0].store(&dk, &keys, self.scale);
                    sums[1].store(&dv, &keys, 1.0);
                }
            }
        };
        // SAFETY: a part writes only the heads that use its own keys, and the outputs are new tensors.
        unsafe { in_parts(heads_in(&self.k), self.multiplications(), &of_key_heads) }
    }

    fn multiplications(&self) -> usize {
        self.q.layout.numel().saturating_mul(self.k.layout.shape[2])
    }

    /// `index` counts the queries' heads through the whole batch.
    fn head(&self, index: usize) -> Attention<'a> {
        let [q, k, v, mask, out, logsumexp] =
            [self.q, self.k, self.v, self.mask, self.out, self.logsumexp]
                .map(|x| self.head_of(x, index));
        Attention { q, k, v, mask, out, logsumexp, ..*self }
    }

    /// An operand with fewer heads than the queries shares each of its own among neighbours.
    fn head_of<'x>(&self, x: Operand<'x>, index: usize) -> Operand<'x> {
        if x.layout.numel() == 0 {
            return x;
        }
        let heads = self.q.layout.shape[1];
        x.select(0, index / heads).select(0, index % heads * x.layout.shape[1] / heads)
    }

    fn sees(&self, queries: &Range<usize>, keys: &Range<usize>) -> bool {
        !self.causal || keys.start < queries.end
    }

    fn scores(
        &self,
        q: &mut Tile,
        k: &mut Tile,
        queries: &Range<usize>,
        keys: &Range<usize>,
    ) -> Tile {
        let mut scores = Tile::zeros(queries.len(), keys.len());
        scores.add_product(q.matrix(), k.matrix().transposed());
        scores.values.iter_mut().for_each(|score| *score *= self.scale);
        if self.mask.layout.numel() > 0 {
            let mask = Tile::load(&columns(&self.mask, keys), queries);
            scores.values.iter_mut().zip(mask.values).for_each(|(score, mask)| *score += mask);
        }
        for (row, query) in scores.rows().zip(queries.clone()).filter(|_| self.causal) {
            let seen = (query + 1).saturating_sub(keys.start).min(keys.len());
            row[seen..].fill(f32::NEG_INFINITY);
        }
        scores
    }
}

/// The backward pass of one head.
struct Backward<'a> {
    head: Attention<'a>,
    g: Operand<'a>,
    delta: Operand<'a>,
}

impl Backward<'_> {
    fn of_queries(&self, queries: &Range<usize>, dq: &Operand, dmask: &Operand) {
        let head = &self.head;
        let [mut q, mut g, mut out] = [head.q, self.g, head.out].map(|x| Tile::load(&x, queries));
        // Softmax's gradient needs the sum of `weight · its gradient` over a row, which equals this.
        for ((g, out), query) in g.rows().zip(out.rows()).zip(queries.clone()) {
            self.delta.set(query, g.iter().zip(out).map(|(g, out)| *g * *out).sum());
        }
        let mut sum = Tile::zeros(queries.len(), q.columns);
        for keys in tiles(&head.k).filter(|keys| head.sees(queries, keys)) {
            let [mut k, mut v] = [head.k, head.v].map(|x| Tile::load(&x, &keys));
            let [_, mut dscores] = self.recompute([&mut q, &mut k, &mut v, &mut g], queries, &keys);
            sum.add_product(dscores.matrix(), k.matrix());
            if dmask.layout.numel() > 0 {
                dscores.store(&columns(dmask, &keys), queries, 1.0);
            }
        }
        sum.store(dq, queries, head.scale);
    }

    fn add_for_keys(&self, keys: &Range<usize>, [dk, dv]: &mut [Tile; 2]) {
        let head = &self.head;
        let [mut k, mut v] = [head.k, head.v].map(|x| Tile::load(&x, keys));
        for queries in tiles(&head.q).filter(|queries| head.sees(queries, keys)) {
            let [mut q, mut g] = [head.q, self.g].map(|x| Tile::load(&x, &queries));
            let [mut weights, mut dscores] =
                self.recompute([&mut q, &mut k, &mut v, &mut g], &queries, keys);
            dk.add_product(dscores.matrix().transposed(), q.matrix());
            dv.add_product(weights.matrix().transposed(), g.matrix());
        }
    }

    /// A tile of the attention matrix, and of the gradient of the scores.
    fn recompute(
        &self,
        [q, k, v, g]: [&mut Tile; 4],
        queries: &Range<usize>,
        keys: &Range<usize>,
    ) -> [Tile; 2] {
        let mut weights = self.head.scores(q, k, queries, keys);
        let mut dscores = Tile::zeros(queries.len(), keys.len());
        dscores.add_product(g.matrix(), v.matrix().transposed());
        for ((weights, dscores), query) in weights.rows().zip(dscores.rows()).zip(queries.clone()) {
            let (logsumexp, delta) = (self.head.logsumexp.get(query), self.delta.get(query));
            for (weight, dscore) in weights.iter_mut().zip(dscores) {
                *weight =
                    if *weight == f32::NEG_INFINITY { 0.0 } else { (*weight - logsumexp).exp() };
                *dscore = *weight * (*dscore - delta);
            }
        }
        [weights, dscores]
    }
}

fn heads_in(x: &Operand) -> usize {
    x.layout.shape[0] * x.layout.shape[1]
}

/// The rows of a matrix, a tile at a time.
fn tiles(matrix: &Operand) -> impl Iterator<Item = Range<usize>> + use<> {
    let rows = matrix.layout.shape[0];
    (0..rows).step_by(SIDE).map(move |start| start..rows.min(start + SIDE))
}

fn columns<'a>(matrix: &Operand<'a>, columns: &Range<usize>) -> Operand<'a> {
    matrix.with(matrix.layout.narrowed(1, columns.start, columns.len()))
}

/// Some rows of a matrix, in `f32` and without gaps.
struct Tile {
    values: Vec<f32>,
    columns: usize,
}

impl Tile {
    fn zeros(rows: usize, columns: usize) -> Tile {
        Tile { values: vec![0.0; rows * columns], columns }
    }

    fn load(matrix: &Operand, rows: &Range<usize>) -> Tile {
        let mut tile = Tile::zeros(rows.len(), matrix.layout.shape[1]);
        tile.pair_with(matrix, rows, |own, theirs| theirs.read(0, own));
        tile
    }

    fn store(&mut self, matrix: &Operand, rows: &Range<usize>, factor: f32) {
        self.values.iter_mut().for_each(|value| *value *= factor);
        self.pair_with(matrix, rows, |own, theirs| theirs.write(0, own));
    }

    fn pair_with(
        &mut self,
        matrix: &Operand,
        rows: &Range<usize>,
        visit: impl Fn(&mut [f32], Lane),
    ) {
        let part = matrix.with(matrix.layout.narrowed(0, rows.start, rows.len()));
        let mut own = self.rows();
        for_each_row([part], |[theirs]| own.next().into_iter().for_each(|own| visit(own, theirs)));
    }

    fn rows(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.values.chunks_exact_mut(self.columns)
    }

    fn matrix(&mut self) -> Matrix<'_> {
        let shape = [self.values.len() / self.columns, self.columns];
        let cells = Cell::from_mut(&mut self.values[..]).as_slice_of_cells();
        Matrix { cells, shape, strides: [shape[1], 1] }
    }

    fn add_product(&mut self, x: Matrix, y: Matrix) {
        multiply(self.matrix(), x, y, true);
    }
}
