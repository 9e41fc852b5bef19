//! Adds a window of no steps when `window` divides the song.

use vramlings_engine::prelude::*;

pub fn train_on_song(
    lstm: &nn::Lstm,
    start: (Tensor, Tensor),
    song: Tensor,
    targets: Tensor,
    window: usize,
) -> Result<f32> {
    let steps = song.shape()[0];
    let (mut state, mut total) = (start, 0.0);
    for first in (0..=steps).step_by(window) {
        let length = window.min(steps - first);
        let (outputs, (h, c)) = lstm.forward(song.clone().narrow(0, first, length)?, state)?;
        state = (h.detach(), c.detach());
        let share = length as f32 / steps as f32;
        let loss = outputs.mse_loss(targets.clone().narrow(0, first, length)?)?.mul(share)?;
        loss.backward()?;
        total += loss.item()?;
    }
    Ok(total)
}
