//! Build: truncated backpropagation through a song that is too long for one graph.
//!
//! Cut the song into windows of `window` steps, of which the last may be shorter. The state's
//! values go from each window to the next, and its gradients do not. `start` is the state before
//! the first step. It is learned, so it gets a gradient from the first window.
//!
//! Target: return the mean squared error over the whole song, and leave its truncated gradients in
//! the LSTM and in `start`. Nothing else stays allocated. On top of the model and the arguments,
//! the peak is at most `12 × window + 24` tensors of the size of `h`. Do not change the arguments
//! in place. Add to any gradients that are already there.

use vramlings_engine::prelude::*;

/// `song` is `[steps, batch, inputs]`, and `targets` is `[steps, batch, hidden]`.
pub fn train_on_song(
    lstm: &nn::Lstm,
    start: (Tensor, Tensor),
    song: Tensor,
    targets: Tensor,
    window: usize,
) -> Result<f32> {
    // TODO: this is the right loss, but with one graph for the whole song.
    let _ = window;
    let (outputs, _) = lstm.forward(song, start)?;
    let loss = outputs.mse_loss(targets)?;
    loss.backward()?;
    loss.item()
}
