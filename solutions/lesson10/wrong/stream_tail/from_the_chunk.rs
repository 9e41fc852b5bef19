//! A short chunk does not have a whole tail in it.

use vramlings_engine::prelude::*;

pub struct Stream {
    pub tail: Tensor,
}

impl Stream {
    pub fn next_window(&mut self, chunk: Tensor) -> Result<Tensor> {
        let (overlap, frames) = (self.tail.shape()[0], chunk.shape()[0]);
        let window = Tensor::cat(&[self.tail.clone(), chunk.clone()], 0)?;
        self.tail = chunk.narrow(0, frames.saturating_sub(overlap), overlap.min(frames))?.copy()?;
        Ok(window)
    }
}
