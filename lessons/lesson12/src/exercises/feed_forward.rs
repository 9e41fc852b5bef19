//! Fix: these twelve blocks are checkpointed already, and pay for it in time. But the peak has only
//! halved, and still grows by a wide activation with every block.
//!
//! Target: the same output and gradients. Forward and backward together peak at no more than seven
//! wide activations and sixteen narrow ones, on top of the weights, their gradients and the input.
//! Do not change `x` in place. It may need a gradient too.

use vramlings_engine::checkpoint;
use vramlings_engine::prelude::*;

/// `widen` makes its input eight times as wide, and `narrow` brings it back.
#[derive(Clone)]
pub struct Block {
    pub widen: nn::Linear,
    pub narrow: nn::Linear,
}

pub fn feed_forward(blocks: &[Block], mut x: Tensor) -> Result<Tensor> {
    for block in blocks {
        // TODO: keep less of each block.
        let widen = block.widen.clone();
        let hidden = checkpoint(move |inputs| widen.forward(inputs[0].clone())?.gelu(), &[&x])?;
        x = block.narrow.forward(hidden)?.add(x)?;
    }
    Ok(x)
}
