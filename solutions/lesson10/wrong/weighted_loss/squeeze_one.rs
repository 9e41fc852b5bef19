//! Now it is the difference that is a matrix.

use vramlings_engine::prelude::*;

pub fn weighted_loss(prediction: Tensor, price: Tensor, weight: Tensor) -> Result<Tensor> {
    prediction.squeeze(1)?.sub(price)?.pow(2.0)?.mul(weight)?.mean()
}
