//! Predict: what does one GPU hold when only a part of the model is trained?
//!
//! The model has `frozen` bytes of weights that need no gradient, and `trained` bytes that AdamW
//! trains. There are `ranks` GPUs. A step has just ended, and the gradients have *not* been cleared.
//! The three strategies are the rows "DDP", "Sharded state" and "FSDP" of the chapter's table.
//!
//! Target: the bytes of one rank under each strategy, exactly, without its batch. Everything divides
//! evenly among the ranks, and the sizes need no rounding.

// TODO: all three give the figure for a single GPU.

pub const fn ddp_bytes(frozen: usize, trained: usize, ranks: usize) -> usize {
    let _ = ranks;
    frozen + 4 * trained
}

/// DDP, with the optimizer's state sharded.
pub const fn sharded_state_bytes(frozen: usize, trained: usize, ranks: usize) -> usize {
    let _ = ranks;
    frozen + 4 * trained
}

pub const fn fsdp_bytes(frozen: usize, trained: usize, ranks: usize) -> usize {
    let _ = ranks;
    frozen + 4 * trained
}
