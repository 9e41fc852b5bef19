//! A quarter of the history still grows with the history.

use vramlings_engine::prelude::*;

pub fn train_on_recent(
    lstm: &nn::Lstm,
    history: Tensor,
    recent: Tensor,
    targets: Tensor,
) -> Result<()> {
    let mut state = lstm.zero_state(history.shape()[1])?;
    let pieces = history.shape()[0].min(4);
    for piece in history.chunk(pieces, 0)? {
        state = no_grad(|| lstm.forward(piece, state))?.1;
    }
    let (outputs, _) = lstm.forward(recent, state)?;
    outputs.mse_loss(targets)?.backward()
}
