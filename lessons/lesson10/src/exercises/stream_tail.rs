//! Fix: a speech server cuts each caller's audio into windows that overlap by a few frames. It
//! remembers only those few frames for a caller, and yet each caller costs a whole window.
//!
//! Target: once a window has been dropped, its stream holds exactly the bytes of its tail, on the
//! device. The windows stay the same. A chunk can be shorter than the tail, or empty. Do not change
//! a chunk in place.

use vramlings_engine::prelude::*;

pub struct Stream {
    /// The latest frames, of shape `[overlap, channels]`.
    pub tail: Tensor,
}

impl Stream {
    /// Returns the tail and then `chunk`, of shape `[frames, channels]`, as one window.
    pub fn next_window(&mut self, chunk: Tensor) -> Result<Tensor> {
        let (overlap, frames) = (self.tail.shape()[0], chunk.shape()[0]);
        let window = Tensor::cat(&[self.tail.clone(), chunk], 0)?;
        // TODO: remember the same frames, and nothing else.
        self.tail = window.clone().narrow(0, frames, overlap)?.contiguous()?;
        Ok(window)
    }
}
