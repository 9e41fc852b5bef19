//! A column times a row is the same matrix.

use vramlings_engine::prelude::*;

pub fn weighted_loss(prediction: Tensor, price: Tensor, weight: Tensor) -> Result<Tensor> {
    let squared_error = prediction.sub(price)?.pow(2.0)?;
    squared_error.mul(weight.unsqueeze(0)?)?.mean()
}
