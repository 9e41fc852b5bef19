//! Wipes a key that its caller may still need.

use vramlings_engine::prelude::*;

pub struct Window {
    keys: Tensor,
    values: Tensor,
    oldest: usize,
}

impl Window {
    /// The prompt fills the window: both are `[window, width]`, oldest token first.
    pub fn new(keys: Tensor, values: Tensor) -> Result<Window> {
        Ok(Window { keys, values, oldest: 0 })
    }

    /// Remembers a token, and forgets the oldest. Both are `[1, width]`.
    pub fn push(&mut self, mut key: Tensor, value: Tensor) -> Result<()> {
        self.keys.clone().narrow(0, self.oldest, 1)?.copy_(&key)?;
        key.zero_()?;
        self.values.clone().narrow(0, self.oldest, 1)?.copy_(value)?;
        self.oldest = (self.oldest + 1) % self.keys.shape()[0];
        Ok(())
    }

    /// Attention of `query`, `[1, width]`, over the window.
    pub fn attend(&self, query: Tensor) -> Result<Tensor> {
        query.matmul(self.keys.clone().t()?)?.softmax(-1)?.matmul(&self.values)
    }
}
