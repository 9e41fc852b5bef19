//! Build: meta-learning with a graph for every inner step does not fit, and the first-order form
//! learns too little. Build the form between them. The last `second_order_steps` inner steps are
//! differentiated in full. Each earlier step treats its gradient as a constant, as the first-order
//! form does, and still passes the outer gradient on to `start`.
//!
//! Target: the same outer loss, and that gradient in `start`, which has none before the call.
//! Nothing else stays allocated, and the values of `start` are unchanged. On top of the arguments,
//! the peak is at most four activations for each second-order step, plus eight. Either count of
//! steps may be 0.

use vramlings_engine::autograd;
use vramlings_engine::prelude::*;

/// The two losses are functions that take a weight, which Rust writes as `&dyn Fn(…)`.
/// `second_order_steps` is at most `steps`.
pub fn meta_step(
    start: &Tensor,
    inner_loss: &dyn Fn(&Tensor) -> Result<Tensor>,
    outer_loss: &dyn Fn(&Tensor) -> Result<Tensor>,
    steps: usize,
    second_order_steps: usize,
) -> Result<f32> {
    // TODO: this differentiates every step in full.
    let _ = second_order_steps; // only silences the warning about an unused argument
    let mut weight = start.clone();
    for _ in 0..steps {
        let options = BackwardOptions::new().create_graph(true);
        let gradient = autograd::grad(&inner_loss(&weight)?, &[&weight], options)?.remove(0);
        weight = weight.sub(gradient.mul(0.5)?)?;
    }
    let loss = outer_loss(&weight)?;
    loss.backward()?;
    loss.item()
}
