//! Choosing a backend and opening a device.

use std::rc::Rc;

use super::{Backend, Card, Device, DeviceState};
use crate::allocator::{Allocator, Settings};
use crate::backend::cuda::Cuda;
use crate::backend::{Compute, Dry, Sim};
use crate::error::bail;
use crate::{Error, GIB, Result};

/// Enough for the course, and little enough that a leak on `sim` does not take a laptop down.
const DEFAULT_CAPACITY: usize = 2 * GIB;

/// The settings of a device that is not open yet.
///
/// ```
/// # use vramlings_engine::prelude::*;
/// let device = Device::builder().backend(Backend::Dry).capacity(80 * GIB).open()?;
/// let x = Tensor::randn(&[100_000, 100_000], &device)?;
/// assert!(device.memory_allocated() > 37 * GIB);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DeviceBuilder {
    backend: Option<Backend>,
    index: usize,
    card: Option<Card>,
    capacity: Option<usize>,
    context_overhead: usize,
    allocator: String,
}

impl DeviceBuilder {
    /// Uses this backend, whatever `VRAMLINGS_DEVICE` says.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend: Some(backend), ..self }
    }

    /// Which GPU to use, from 0. On `sim` and `dry` it is only a label.
    pub fn index(self, index: usize) -> Self {
        Self { index, ..self }
    }

    /// Counts the scratch memory that PyTorch takes on this card. Without one, none is counted.
    pub fn card(self, card: Card) -> Self {
        Self { card: Some(card), ..self }
    }

    /// The size of the card in bytes, 2 GiB by default. It holds on a larger real card too.
    pub fn capacity(self, bytes: usize) -> Self {
        Self { capacity: Some(bytes), ..self }
    }

    /// Bytes of the capacity that are taken before the first tensor, as a CUDA context takes them.
    pub fn context_overhead(self, bytes: usize) -> Self {
        Self { context_overhead: bytes, ..self }
    }

    /// PyTorch's settings string, such as `"max_split_size_mb:128"` or `"expandable_segments:True"`.
    pub fn allocator(self, settings: &str) -> Self {
        Self { allocator: settings.into(), ..self }
    }

    /// The work of [`open`](Self::open), which knows how to describe a failure.
    pub(crate) fn build(self, describe_failure: fn(&Device, Error) -> Error) -> Result<Device> {
        let settings = Settings::parse(&self.allocator)?;
        let capacity = self.capacity.unwrap_or(DEFAULT_CAPACITY);
        let allocator = Allocator::checked(capacity, self.context_overhead, settings)?;
        let wanted = if self.backend.is_some() { self.backend } else { backend_from_env()? };
        let (backend, compute, fallback_reason): (_, Box<dyn Compute>, _) = match wanted {
            Some(Backend::Cpu) => return Ok(Device::cpu()),
            Some(Backend::Sim) => (Backend::Sim, Box::new(Sim), None),
            Some(Backend::Dry) => (Backend::Dry, Box::new(Dry), None),
            Some(Backend::Cuda) | None => {
                match Cuda::open(self.index, settings.expandable_segments) {
                    Ok(cuda) => (Backend::Cuda, Box::new(cuda), None),
                    Err(reason) if wanted.is_none() => (Backend::Sim, Box::new(Sim), Some(reason)),
                    Err(reason) => bail!(Driver, "cannot use cuda:{}: {reason}", self.index),
                }
            }
        };
        let mut state = DeviceState::new(backend, compute, Some(allocator));
        state.index = self.index;
        state.card = self.card;
        state.describe_failure = describe_failure;
        state.fallback_reason = fallback_reason;
        Ok(Device(Rc::new(state)))
    }
}

/// `None` stands for `auto`.
fn backend_from_env() -> Result<Option<Backend>> {
    let value = std::env::var_os("VRAMLINGS_DEVICE").unwrap_or_default();
    match value.to_string_lossy().trim().to_lowercase().as_str() {
        "" | "auto" => Ok(None),
        "cuda" => Ok(Some(Backend::Cuda)),
        "sim" => Ok(Some(Backend::Sim)),
        "dry" => Ok(Some(Backend::Dry)),
        _ => bail!(Invalid, "VRAMLINGS_DEVICE is {value:?}, but must be auto, cuda, sim or dry"),
    }
}
