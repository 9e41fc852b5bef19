//! An operand is copied if one stride cannot step through both `batch` and `heads`.

use vramlings_engine::{KIB, MIB};

const WORKSPACE: usize = 8 * MIB + 128 * KIB;

pub const fn one_matrix(batch: usize, heads: usize, rows: usize, width: usize) -> usize {
    let output = batch * heads * rows * width * 4;
    output + WORKSPACE
}

pub const fn per_head(batch: usize, heads: usize, rows: usize, width: usize) -> usize {
    let output = batch * heads * rows * width * 4;
    let right_copy = batch * heads * width * width * 4;
    right_copy + output + WORKSPACE
}

pub const fn every_pair(batch: usize, heads: usize, rows: usize, width: usize) -> usize {
    let output = batch * heads * rows * width * 4;
    let left_copy = batch * heads * rows * width * 4;
    let right_copy = batch * heads * width * width * 4;
    left_copy + right_copy + output + WORKSPACE
}

pub const fn split_heads(batch: usize, heads: usize, rows: usize, width: usize) -> usize {
    let output = batch * heads * rows * width * 4;
    let left_copy = batch * heads * rows * width * 4;
    left_copy + output + WORKSPACE
}
