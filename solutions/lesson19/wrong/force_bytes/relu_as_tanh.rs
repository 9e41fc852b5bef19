//! The backward of `relu` does not save the gradient that it is given.

pub const fn force_bytes(atoms: usize, width: usize, hidden: usize, blocks: usize) -> usize {
    let (narrow, wide) = (atoms * width * 4, atoms * hidden * 4);
    let forward = narrow + blocks * (wide + narrow);
    forward + blocks * 2 * (wide + narrow) + 512
}
