//! All that a program holds, so that the harness can compare it before and after an answer runs.

use std::collections::BTreeMap;
use std::panic::Location;
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Tensor;
use crate::backend::HostBuffer;
use crate::device::Storage;
use crate::nn::Mode;
use crate::tensor::TensorData;
use crate::tensor::registry::{self, Role};

/// The right to list this thread's tensors. A process has one, and the harness takes it first, as
/// an answer could otherwise find the results that its check expects.
#[doc(hidden)]
pub struct Census(());

/// A tensor that has a handle. This is not one, and keeps no memory alive.
#[doc(hidden)]
pub struct Held {
    data: Weak<TensorData>,
    /// Whether it is a module's weight or buffer.
    pub is_of_a_module: bool,
    /// The op that allocated it, and its line.
    pub made_by: (&'static str, &'static Location<'static>),
}

impl Census {
    pub fn claim() -> Option<Census> {
        static IS_CLAIMED: AtomicBool = AtomicBool::new(false);
        (!IS_CLAIMED.swap(true, Ordering::Relaxed)).then_some(Census(()))
    }

    /// In the order of their allocation. An optimizer's state and autocast's cache are left out.
    pub fn tensors(&self) -> Vec<Held> {
        let mut is_of_a_module = BTreeMap::new();
        for (_, handle) in registry::live_handles() {
            if !matches!(handle.role, Role::OptimizerState | Role::AutocastCache) {
                *is_of_a_module.entry(handle.tensor).or_insert(false) |=
                    matches!(handle.role, Role::Parameter | Role::Buffer);
            }
        }
        let mut all = registry::live_tensors();
        all.sort_by_key(|data| data.storage.serial);
        let held = |data: &Rc<TensorData>| {
            Some(Held {
                data: Rc::downgrade(data),
                is_of_a_module: *is_of_a_module.get(&data.key.0)?,
                made_by: (data.storage.made.op, data.storage.made.line.0),
            })
        };
        all.iter().filter_map(held).collect()
    }

    pub fn nodes_made(&self) -> u64 {
        crate::autograd::nodes_made()
    }

    pub fn modes(&self) -> Vec<Mode> {
        Mode::all()
    }

    pub fn set_training(&self, mode: &Mode, is_training: bool) {
        mode.set(is_training);
    }

    pub fn set_grad(&self, leaf: &Tensor, gradient: &Tensor) {
        leaf.data().grad.replace(Some(gradient.data().clone()));
    }

    /// As `to_vec`, but no [`Watch`](crate::Watch) counts it. `None` on `dry`.
    pub fn values(&self, tensor: &Tensor) -> Option<Vec<f32>> {
        tensor.values(Storage::read_uncounted, HostBuffer::get).ok()
    }
}

impl Held {
    /// A new handle, unless the tensor is gone.
    pub fn get(&self) -> Option<Tensor> {
        self.data.upgrade().map(Tensor::from_data)
    }

    /// No other tensor has it for as long as this lives.
    pub fn id(&self) -> usize {
        self.data.as_ptr().addr()
    }
}
