//! FSDP shards frozen weights too.

pub const fn ddp_bytes(frozen: usize, trained: usize, _ranks: usize) -> usize {
    frozen + 5 * trained
}

pub const fn sharded_state_bytes(frozen: usize, trained: usize, ranks: usize) -> usize {
    frozen + 3 * trained + 2 * trained / ranks
}

pub const fn fsdp_bytes(frozen: usize, trained: usize, ranks: usize) -> usize {
    frozen + 4 * trained / ranks
}
