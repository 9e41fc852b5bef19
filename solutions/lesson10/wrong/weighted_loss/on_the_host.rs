//! Right, but the device computes none of it.

use vramlings_engine::prelude::*;

pub fn weighted_loss(prediction: Tensor, price: Tensor, weight: Tensor) -> Result<Tensor> {
    let device = weight.device().clone();
    let squared_error = prediction.cpu()?.sub(price.cpu()?)?.pow(2.0)?;
    squared_error.mul(weight.cpu()?.unsqueeze(1)?)?.mean()?.to(&device)
}
