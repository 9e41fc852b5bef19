//! A column times a vector is a matrix. A column times a column is a column.

use vramlings_engine::prelude::*;

pub fn weighted_loss(prediction: Tensor, price: Tensor, weight: Tensor) -> Result<Tensor> {
    let squared_error = prediction.sub(price)?.pow(2.0)?;
    squared_error.mul(weight.unsqueeze(1)?)?.mean()
}
