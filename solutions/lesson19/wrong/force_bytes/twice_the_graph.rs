//! The second graph is not a copy of the first.

pub const fn force_bytes(atoms: usize, width: usize, hidden: usize, blocks: usize) -> usize {
    let (narrow, wide) = (atoms * width * 4, atoms * hidden * 4);
    let forward = narrow + blocks * (wide + narrow);
    2 * forward + 512
}
