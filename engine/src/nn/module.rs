//! The traits `Module` and `Layer`. A model lists its parts, and the other methods follow.

use std::collections::HashSet;

use super::{Mode, Parameter, StateDict};
use crate::call::Call;
use crate::error::ensure;
use crate::{DType, Device, Result, Tensor, no_grad};

/// Something that has parameters, like a `torch.nn.Module`. Only `parts` needs writing.
///
/// ```
/// # use vramlings_engine::prelude::*;
/// struct Residual {
///     inner: nn::Linear,
/// }
///
/// impl Module for Residual {
///     fn parts(&self) -> nn::Parts {
///         nn::Parts::new().child("inner", &self.inner)
///     }
/// }
///
/// impl Layer for Residual {
///     fn forward(&self, x: Tensor) -> Result<Tensor> {
///         self.inner.forward(x.clone())?.add(x)
///     }
/// }
///
/// # let device = Device::from_env()?;
/// let model = Residual { inner: nn::Linear::new(8, 8, &device)? };
/// assert_eq!(model.named_parameters()[1].0, "inner.bias");
/// # Ok::<(), Error>(())
/// ```
pub trait Module {
    /// Lists the parameters, the buffers and the modules inside.
    fn parts(&self) -> Parts;

    /// A handle to each weight, those of inner modules included.
    #[track_caller]
    fn parameters(&self) -> Vec<Tensor> {
        let _call = Call::enter("parameters");
        self.named_parameters().into_iter().map(|(_, tensor)| tensor).collect()
    }

    /// The same with their paths, such as `"0.weight"`.
    #[track_caller]
    fn named_parameters(&self) -> Vec<(String, Tensor)> {
        let _call = Call::enter("named_parameters");
        let weights = self.parts().distinct().into_iter().filter(|(_, slot)| !slot.is_buffer());
        weights.map(|(name, slot)| (name, slot.get())).collect()
    }

    /// Lets go of every weight's gradient.
    fn zero_grad(&self) {
        self.parameters().iter().for_each(Tensor::clear_grad);
    }

    /// Turns dropout on, and makes batch norm use and collect each batch's statistics.
    fn train(&self) {
        self.parts().modes.iter().for_each(|mode| mode.set(true));
    }

    /// Turns dropout off, and makes batch norm use its running statistics. It does nothing else:
    /// ops still record a graph.
    fn eval(&self) {
        self.parts().modes.iter().for_each(|mode| mode.set(false));
    }

    /// False if a `Sequential` in here, or a layer that has two modes, is in eval mode.
    fn is_training(&self) -> bool {
        self.parts().modes.iter().all(Mode::is_training)
    }

    /// The weights and buffers by name. They share the model's storage, and follow its changes.
    #[track_caller]
    fn state_dict(&self) -> StateDict {
        let _call = Call::enter("state_dict");
        self.parts().tensors.into_iter().map(|(name, slot)| (name, slot.get().detach())).collect()
    }

    /// Copies the values in, from any device. If a name or a shape differs, nothing is changed.
    #[track_caller]
    fn load_state_dict(&self, state: &StateDict) -> Result<()> {
        let _call = Call::enter("load_state_dict");
        self.state_dict().copy_from(state)
    }

    /// Moves the weights, their gradients and the buffers. Make an optimizer only afterwards: one
    /// from before keeps, and trains, the old tensors.
    #[track_caller]
    fn to(&self, device: &Device) -> Result<()> {
        let _call = Call::enter("to");
        self.parts().convert(|tensor| tensor.to(device))
    }

    /// Changes the type of the weights, their gradients and the buffers, one tensor at a time.
    /// Integer buffers stay as they are. As with [`to`](Self::to), make an optimizer afterwards.
    ///
    /// ```
    /// # use vramlings_engine::prelude::*;
    /// # let device = Device::from_env()?;
    /// let layer = nn::Linear::without_bias(1024, 512, &device)?;
    /// layer.to_dtype(DType::Bf16)?;
    /// assert_eq!((device.memory_allocated(), device.max_memory_allocated()), (MIB, 3 * MIB));
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    fn to_dtype(&self, dtype: DType) -> Result<()> {
        let _call = Call::enter("to_dtype");
        ensure!(dtype.is_floating_point(), DType, "weights must be floats, and cannot be {dtype}");
        self.parts()
            .convert(|x| if x.dtype().is_floating_point() { x.to_dtype(dtype) } else { Ok(x) })
    }
}

/// A module that turns one tensor into another.
pub trait Layer: Module {
    /// Runs the layer. Like an op, it uses up the handle to its input.
    #[track_caller]
    fn forward(&self, x: Tensor) -> Result<Tensor>;
}

/// What a [`Module`] is made of.
#[derive(Debug, Default)]
#[must_use]
pub struct Parts {
    tensors: Vec<(String, Parameter)>,
    modes: Vec<Mode>,
}

impl Parts {
    /// No parts.
    pub fn new() -> Parts {
        Parts::default()
    }

    /// Adds a weight or a buffer, or nothing for `None`.
    pub fn parameter<'a>(
        mut self,
        name: &str,
        parameter: impl Into<Option<&'a Parameter>>,
    ) -> Parts {
        self.tensors
            .extend(parameter.into().map(|parameter| (name.to_string(), parameter.clone())));
        self
    }

    /// Adds all the parts of an inner module.
    pub fn child(mut self, name: &str, module: &dyn Module) -> Parts {
        let Parts { tensors, modes } = module.parts();
        self.tensors
            .extend(tensors.into_iter().map(|(inner, slot)| (format!("{name}.{inner}"), slot)));
        self.modes.extend(modes);
        self
    }

    /// Adds a switch for `train` and `eval` to set.
    pub fn mode(mut self, mode: &Mode) -> Parts {
        self.modes.push(mode.clone());
        self
    }

    /// The weights and buffers, a shared one only once.
    pub(super) fn distinct(mut self) -> Vec<(String, Parameter)> {
        let mut seen = HashSet::new();
        self.tensors.retain(|(_, slot)| seen.insert(slot.identity()));
        self.tensors
    }

    /// Replaces each tensor, and then its gradient, unless `change` returns the same storage. After
    /// running out of memory halfway, a second call converts the rest.
    fn convert(self, change: impl Fn(Tensor) -> Result<Tensor>) -> Result<()> {
        for (_, slot) in self.distinct() {
            let converted = change(slot.get().detach())?;
            if !converted.shares_storage(&slot.get()) {
                converted.set_requires_grad(slot.get().requires_grad())?;
                converted.data().grad.replace(slot.get().data().grad.borrow().clone());
                slot.replace(converted);
            }
            if let Some(grad) = slot.get().grad() {
                let grad = no_grad(|| change(grad))?;
                slot.get().data().grad.replace(Some(grad.data().clone()));
            }
        }
        Ok(())
    }
}
