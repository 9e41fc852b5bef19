//! A tensor that is known, at compile time, to have no graph.

use crate::Tensor;

/// A tensor without a graph. A function that takes one cannot be handed a graph by mistake.
///
/// ```
/// # use vramlings_engine::prelude::*;
/// # let device = Device::from_env()?;
/// let mut losses: Vec<Detached> = Vec::new();
/// let loss = Tensor::ones(&[4], &device)?.requires_grad_()?.sum()?;
/// losses.push(Detached::new(loss)); // `losses.push(loss)` would not compile
/// assert_eq!(losses[0].tensor().grad_fn(), None);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Detached(Tensor);

impl Detached {
    /// Detaches the tensor.
    #[track_caller]
    pub fn new(tensor: Tensor) -> Detached {
        Detached(tensor.detach())
    }

    /// The same storage as a separate tensor, so that no op on it can give this one a graph.
    #[track_caller]
    pub fn tensor(&self) -> Tensor {
        self.0.clone().detach()
    }
}
