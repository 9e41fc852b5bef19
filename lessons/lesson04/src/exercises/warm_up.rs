//! Fix: a patient monitor trains on the last few readings of each record. The long history before
//! them only sets the LSTM's state, and gets no gradient. Yet long histories do not fit.
//!
//! Target: the same gradients, with all steps run on the device. On top of the model and the
//! arguments, the peak is at most 48 tensors of the size of `h`, however long the history is. Only
//! the gradients stay allocated. Do not change the arguments in place. Add to any gradients that
//! are already there. The history has at least one step.

use vramlings_engine::prelude::*;

/// `history` and `recent` are `[steps, batch, inputs]`; `recent` has three steps.
pub fn train_on_recent(
    lstm: &nn::Lstm,
    history: Tensor,
    recent: Tensor,
    targets: Tensor,
) -> Result<()> {
    // TODO: reach the same state in less memory.
    let (_, (h, c)) = lstm.forward(history.clone(), lstm.zero_state(history.shape()[1])?)?;
    let state = (h.detach(), c.detach());

    let (outputs, _) = lstm.forward(recent, state)?;
    outputs.mse_loss(targets)?.backward()
}
