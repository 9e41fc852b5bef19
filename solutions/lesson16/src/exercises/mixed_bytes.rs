//! Each op saves the tensor that it computed with, in the type that it computed in.

pub const fn mixed_bytes(tokens: usize, width: usize, hidden: usize, classes: usize) -> usize {
    let widen = tokens * width * 2; // the cast of x; nothing needs the cast of the weight
    let norm = tokens * hidden * 4 + 2 * tokens * 4; // its input in f32, and two numbers a token
    let gelu = tokens * hidden * 4; // the norm's output is f32
    let head = tokens * hidden * 2 + hidden * classes * 2; // the casts of its input and weight
    let loss = tokens * classes * (2 + 4) + 2 * 512; // the log-probabilities in both types
    widen + norm + gelu + head + loss
}
