//! Fix: a model server shares its card. Requests come in bursts, and between bursts the neighbours
//! must have all the memory that the server can spare. They do, but the server has become slow.
//!
//! `requests` loads one request onto the device each time it is asked. A burst has eight.
//!
//! Target: the same answers, computed on the device, with at most 4 driver calls in a burst. When
//! `serve` returns, no more is reserved than before it. Leave grad mode as you found it.

use vramlings_engine::prelude::*;

pub fn serve(
    model: &nn::Sequential,
    requests: impl Iterator<Item = Result<Tensor>>,
    device: &Device,
) -> Result<Vec<Vec<f32>>> {
    // TODO: be as good a neighbour with fewer calls.
    let mut answers = Vec::new();
    for request in requests {
        answers.push(model.forward(request?)?.to_vec()?);
        device.empty_cache()?;
    }
    Ok(answers)
}
