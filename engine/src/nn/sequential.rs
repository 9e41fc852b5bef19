//! Layers one after another, and the activations that go between them.

use std::rc::Rc;

use super::{Layer, Mode, Module, Parts};
use crate::{Result, Tensor};

/// Runs its layers in order.
///
/// ```
/// # use vramlings_engine::prelude::*;
/// # let device = Device::from_env()?;
/// let model = nn::Sequential::new()
///     .then(nn::Linear::new(3, 8, &device)?)
///     .then(nn::Relu)
///     .then(nn::Linear::new(8, 2, &device)?);
/// assert_eq!(model.forward(Tensor::ones(&[5, 3], &device)?)?.shape(), [5, 2]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Sequential {
    layers: Vec<Rc<dyn Layer>>,
    mode: Mode,
}

impl Sequential {
    /// With no layers yet.
    pub fn new() -> Sequential {
        Sequential::default()
    }

    /// Adds a layer at the end.
    #[must_use]
    pub fn then(mut self, layer: impl Layer + 'static) -> Sequential {
        self.layers.push(Rc::new(layer));
        self
    }
}

impl Module for Sequential {
    fn parts(&self) -> Parts {
        self.layers
            .iter()
            .enumerate()
            .fold(Parts::new().mode(&self.mode), |parts, (index, layer)| {
                parts.child(&index.to_string(), &**layer)
            })
    }
}

impl Layer for Sequential {
    fn forward(&self, x: Tensor) -> Result<Tensor> {
        // As in Python, the input lives until the call returns.
        let mut latest = x.clone();
        for layer in &self.layers {
            latest = layer.forward(latest)?;
        }
        Ok(latest)
    }
}

macro_rules! activations {
    ($($layer:ident: $op:ident),+) => {$(
        #[doc = concat!("[`Tensor::", stringify!($op), "`] as a layer.")]
        #[derive(Clone, Copy, Debug)]
        pub struct $layer;

        impl Module for $layer {
            fn parts(&self) -> Parts {
                Parts::new()
            }
        }

        impl Layer for $layer {
            fn forward(&self, x: Tensor) -> Result<Tensor> {
                x.$op()
            }
        }
    )+};
}

activations!(Relu: relu, Gelu: gelu, Silu: silu, Sigmoid: sigmoid, Tanh: tanh);
