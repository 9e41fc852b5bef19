//! One input for each segment, and the last segment's whole graph.

pub const fn stretch_bytes(batch: usize, width: usize, segments: usize, layers: usize) -> usize {
    let inputs = segments; // kept by the checkpoints, and by the last segment's first Linear
    let last_stretch = 2 * layers; // each gelu's input and output
    (inputs + last_stretch) * batch * width * 4
}
