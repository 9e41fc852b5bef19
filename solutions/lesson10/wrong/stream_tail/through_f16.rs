//! A change of type does copy, but it rounds the frames too.

use vramlings_engine::prelude::*;

pub struct Stream {
    pub tail: Tensor,
}

impl Stream {
    pub fn next_window(&mut self, chunk: Tensor) -> Result<Tensor> {
        let (overlap, frames) = (self.tail.shape()[0], chunk.shape()[0]);
        let window = Tensor::cat(&[self.tail.clone(), chunk], 0)?;
        self.tail = window
            .clone()
            .narrow(0, frames, overlap)?
            .to_dtype(DType::F16)?
            .to_dtype(DType::F32)?;
        Ok(window)
    }
}
