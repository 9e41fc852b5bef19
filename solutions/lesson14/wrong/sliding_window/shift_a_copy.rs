//! The rows are its own, but it still moves them all for every token.

use vramlings_engine::prelude::*;

pub struct Window {
    keys: Tensor,
    values: Tensor,
}

impl Window {
    /// The prompt fills the window: both are `[window, width]`, oldest token first.
    pub fn new(keys: Tensor, values: Tensor) -> Result<Window> {
        Ok(Window { keys: keys.copy()?, values: values.copy()? })
    }

    /// Remembers a token, and forgets the oldest. Both are `[1, width]`.
    pub fn push(&mut self, key: Tensor, value: Tensor) -> Result<()> {
        let window = self.keys.shape()[0];
        for (cache, token) in [(&self.keys, key), (&self.values, value)] {
            let row = |at| cache.clone().narrow(0, at, 1);
            for at in 1..window {
                row(at - 1)?.copy_(row(at)?.copy()?)?;
            }
            row(window - 1)?.copy_(token)?;
        }
        Ok(())
    }

    /// Attention of `query`, `[1, width]`, over the window.
    pub fn attend(&self, query: Tensor) -> Result<Tensor> {
        query.matmul(self.keys.clone().t()?)?.softmax(-1)?.matmul(&self.values)
    }
}
