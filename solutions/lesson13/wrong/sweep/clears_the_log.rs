//! The log held only numbers, and the earlier trials' gains are lost.

use std::cell::RefCell;
use std::rc::Rc;

use vramlings_engine::prelude::*;

pub type Log = Rc<RefCell<Vec<f32>>>;

/// Trains a new layer to turn `x` into `y`. For each of its four steps, it logs a gain: the
/// output's mean square over the weight's.
pub fn trial(x: &Tensor, y: &Tensor, learning_rate: f32, gains: &Log) -> Result<()> {
    gains.borrow_mut().clear();
    let linear = nn::Linear::without_bias(x.shape()[1], y.shape()[1], x.device())?;
    let layer = nn::Hooked::new(linear);
    let (weight, log) = (layer.parameters().remove(0), gains.clone());
    layer.register_forward_hook(move |_input, output| {
        log.borrow_mut().push(mean_square(output)? / mean_square(&weight)?);
        Ok(())
    });

    let mut optimizer = optim::Adam::new(layer.parameters(), learning_rate)?;
    for _ in 0..4 {
        optimizer.zero_grad();
        layer.forward(x.clone())?.mse_loss(y)?.backward()?;
        optimizer.step()?;
    }
    Ok(())
}

fn mean_square(tensor: &Tensor) -> Result<f32> {
    tensor.clone().pow(2.0)?.mean()?.item()
}
