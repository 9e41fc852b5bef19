//! The second graph keeps the gradient at the output of every Linear and of every `tanh`.

pub const fn force_bytes(atoms: usize, width: usize, hidden: usize, blocks: usize) -> usize {
    let (narrow, wide) = (atoms * width * 4, atoms * hidden * 4);
    let forward = narrow + blocks * (wide + narrow);
    let at_linears = blocks * (wide + narrow);
    // The gradient of the last `tanh`'s output is a view of one number.
    let at_tanhs = (blocks - 1) * narrow + 512;
    let forces = narrow;
    forward + at_linears + at_tanhs + forces
}
