//! A device owns its allocator, its capacity and its random numbers. Nothing is counted globally.

mod builder;
mod card;
mod memory;
mod observer;
mod random;
mod real_card;
mod storage;
#[cfg(test)]
mod tests;
mod workspace;

use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;

pub use builder::DeviceBuilder;
pub use card::Card;
pub use observer::Action;
pub(crate) use observer::{Notice, Observer};
pub use random::RngState;
pub use real_card::RealCard;
pub(crate) use storage::{Elements, Storage, launch};

use crate::allocator::Allocator;
use crate::backend::{Compute, Sim};
use crate::call::Call;
use crate::{Error, Result};

/// What computes a device's values. The bytes are the same on `Cuda`, `Sim` and `Dry`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// A real GPU.
    Cuda,
    /// The CPU, with memory counted as a GPU's.
    Sim,
    /// Nothing: bytes are counted, and reading a value is an error.
    Dry,
    /// The host, whose memory is not counted.
    Cpu,
}

/// Where tensors live. A clone is another handle to the same device.
///
/// ```
/// # use vramlings_engine::prelude::*;
/// let device = Device::from_env()?;
/// let x = Tensor::zeros(&[1024, 1024], &device)?;
/// assert_eq!(device.memory_allocated(), 4 * MIB);
/// drop(x);
/// assert_eq!(device.memory_allocated(), 0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Device(Rc<DeviceState>);

struct DeviceState {
    backend: Backend,
    index: usize,
    card: Option<Card>,
    /// Why `auto` did not take a GPU.
    fallback_reason: Option<String>,
    compute: Box<dyn Compute>,
    /// `None` for the host, whose memory is not counted.
    allocator: Option<RefCell<Allocator>>,
    rng: Cell<RngState>,
    /// Adds to an out-of-memory error, before anything is freed.
    describe_failure: fn(&Device, Error) -> Error,
    /// Allocations are numbered, so that they can be told apart after their blocks are reused.
    next_serial: Cell<u64>,
    workspaces: RefCell<Vec<workspace::Workspace>>,
}

impl DeviceState {
    fn new(
        backend: Backend,
        compute: Box<dyn Compute>,
        allocator: Option<Allocator>,
    ) -> DeviceState {
        DeviceState {
            backend,
            index: 0,
            card: None,
            fallback_reason: None,
            compute,
            allocator: allocator.map(RefCell::new),
            rng: Cell::default(),
            describe_failure: |_, error| error,
            next_serial: Cell::new(0),
            workspaces: RefCell::default(),
        }
    }
}

impl Device {
    /// For a device with another backend, capacity or allocator setting.
    pub fn builder() -> DeviceBuilder {
        DeviceBuilder::default()
    }

    /// The host. Its memory is not counted: all of its counters stay at 0.
    pub fn cpu() -> Device {
        thread_local! {
            static HOST: Device = Device(Rc::new(DeviceState::new(Backend::Cpu, Box::new(Sim), None)));
        }
        HOST.with(Device::clone)
    }

    /// What computes this device's values.
    pub fn backend(&self) -> Backend {
        self.0.backend
    }

    /// Which GPU it is, from 0.
    pub(crate) fn index(&self) -> usize {
        self.0.index
    }

    /// The hardware's name, such as "NVIDIA H100".
    pub fn name(&self) -> String {
        if self.0.backend == Backend::Cpu { "the host".into() } else { self.0.compute.name() }
    }

    /// The card whose scratch memory is counted, if the device was given one.
    pub fn card(&self) -> Option<Card> {
        self.0.card
    }

    /// Why `VRAMLINGS_DEVICE=auto` chose `sim`, if it did.
    pub fn fallback_reason(&self) -> Option<&str> {
        self.0.fallback_reason.as_deref()
    }

    /// Waits for the kernels launched so far. Only timing needs this: reading a value waits anyway.
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        let _call = Call::enter("synchronize");
        Ok(self.0.compute.synchronize()?)
    }
}

impl Drop for DeviceState {
    fn drop(&mut self) {
        if let Some(allocator) = &mut self.allocator {
            for workspace in self.workspaces.take() {
                allocator.get_mut().free(workspace.block);
            }
            // A failure cannot be reported from here. The driver frees the rest when the process ends.
            let _ = allocator.get_mut().close(&*self.compute);
        }
    }
}

/// Devices are equal only if they are the same device, with the same allocator.
impl PartialEq for Device {
    fn eq(&self, other: &Device) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Backend::Cuda => "cuda",
            Backend::Sim => "sim",
            Backend::Dry => "dry",
            Backend::Cpu => "cpu",
        })
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.backend {
            Backend::Cpu => self.0.backend.fmt(f),
            backend => write!(f, "{backend}:{}", self.0.index),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
