//! Adds a part of no rows when `part_rows` divides `rows`, and the mean of nothing is NaN.

use vramlings_engine::prelude::*;

pub fn accumulate_gradients(
    model: &nn::Sequential,
    x: &Tensor,
    labels: &Tensor,
    part_rows: usize,
) -> Result<f32> {
    let rows = x.shape()[0];
    let mut mean = 0.0;
    for start in (0..=rows).step_by(part_rows) {
        let length = part_rows.min(rows - start);
        let logits = model.forward(x.clone().narrow(0, start, length)?)?;
        let loss = logits.cross_entropy(labels.clone().narrow(0, start, length)?)?;
        let share = loss.mul(length as f32 / rows as f32)?;
        share.backward()?;
        mean += share.item()?;
    }
    Ok(mean)
}
