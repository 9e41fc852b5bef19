//! Build: a model that generates without end attends only to its last `window` tokens. The cache is
//! bounded, yet every token copies all of it, so the card must have room for a spare.
//!
//! Target: `attend` gives the same answers, on the device. At rest the window holds exactly its
//! `[window, width]` keys and values. While a token is pushed and attended, the peak on top of that
//! is at most a quarter of the keys' size. A push moves no older token, neither to another row nor
//! to the host. Nothing needs a gradient. Do not change a token or a query in place.

use vramlings_engine::prelude::*;

// TODO: make a token cost no more than its own bytes, at the peak too.
pub struct Window {
    keys: Tensor,
    values: Tensor,
}

impl Window {
    /// The prompt fills the window: both are `[window, width]`, oldest token first.
    pub fn new(keys: Tensor, values: Tensor) -> Result<Window> {
        Ok(Window { keys, values })
    }

    /// Remembers a token, and forgets the oldest. Both are `[1, width]`.
    pub fn push(&mut self, key: Tensor, value: Tensor) -> Result<()> {
        let window = self.keys.shape()[0];
        self.keys = Tensor::cat(&[self.keys.clone(), key], 0)?.narrow(0, 1, window)?;
        self.values = Tensor::cat(&[self.values.clone(), value], 0)?.narrow(0, 1, window)?;
        Ok(())
    }

    /// Attention of `query`, `[1, width]`, over the window.
    pub fn attend(&self, query: Tensor) -> Result<Tensor> {
        query.matmul(self.keys.clone().t()?)?.softmax(-1)?.matmul(&self.values)
    }
}
