//! The lists of this thread's live tensors and handles, from which `explain` starts.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use slab::Slab;

use super::TensorData;
use crate::call::Call;

thread_local! {
    static TENSORS: RefCell<Slab<Weak<TensorData>>> = const { RefCell::new(Slab::new()) };
    static HANDLES: RefCell<Slab<Handle>> = const { RefCell::new(Slab::new()) };
}

/// What is known about one `Tensor` value.
#[derive(Clone)]
pub(crate) struct Handle {
    /// The key of the tensor that it points to.
    pub tensor: usize,
    pub made: Call,
    pub name: Option<Rc<str>>,
    pub role: Role,
    /// [`Call::started`] when it was made. It tells the running op from an earlier one at its line.
    pub ops_started: u64,
}

/// Who has the handle. It takes a whole word, because a `Handle` with padding is slower to copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(usize)]
pub(crate) enum Role {
    /// A module's weight.
    Parameter,
    /// A module's buffer.
    Buffer,
    /// An optimizer's handle to a tensor that it trains.
    Trained,
    OptimizerState,
    /// A cast of a weight, which autocast keeps until its block ends.
    AutocastCache,
    Program,
    /// The running op's, which will be gone when it returns.
    Temporary,
}

/// A tensor's entry in the list of tensors. Dropping it removes the entry.
pub(crate) struct TensorKey(pub usize);
/// The same for a handle.
pub(crate) struct HandleKey(pub usize);

// While a thread ends, the lists may be gone before its last tensors are.
impl TensorKey {
    pub fn new(tensor: Weak<TensorData>) -> TensorKey {
        TensorKey(TENSORS.try_with(|list| list.borrow_mut().insert(tensor)).unwrap_or(usize::MAX))
    }
}

impl Drop for TensorKey {
    fn drop(&mut self) {
        let _ = TENSORS.try_with(|list| list.borrow_mut().try_remove(self.0));
    }
}

impl HandleKey {
    pub fn new(tensor: &TensorKey, made: Call) -> HandleKey {
        let handle = Handle {
            tensor: tensor.0,
            made,
            name: None,
            role: Role::Program,
            ops_started: Call::started(),
        };
        HandleKey(HANDLES.try_with(|list| list.borrow_mut().insert(handle)).unwrap_or(usize::MAX))
    }

    pub fn with<T>(&self, act: impl FnOnce(&mut Handle) -> T) -> Option<T> {
        HANDLES.try_with(|list| list.borrow_mut().get_mut(self.0).map(act)).ok().flatten()
    }
}

impl Drop for HandleKey {
    fn drop(&mut self) {
        let _ = HANDLES.try_with(|list| list.borrow_mut().try_remove(self.0));
    }
}

pub(crate) fn live_tensors() -> Vec<Rc<TensorData>> {
    TENSORS.with_borrow(|list| list.iter().filter_map(|(_, tensor)| tensor.upgrade()).collect())
}

/// Makes the handle with the key `heir` known by the role and the line of the one that it replaces.
pub(crate) fn inherit(heir: usize, replaced: usize) {
    HANDLES.with_borrow_mut(|list| {
        (list[heir].role, list[heir].made) = (list[replaced].role, list[replaced].made);
    });
}

/// Every handle, with its key. Those that the running op or backward made are marked as temporary.
pub(crate) fn live_handles() -> Vec<(usize, Handle)> {
    let mut handles: Vec<_> = HANDLES
        .with_borrow(|list| list.iter().map(|(key, handle)| (key, handle.clone())).collect());
    for (_, handle) in handles.iter_mut().filter(|(_, handle)| handle.role == Role::Program) {
        let of_running_op =
            Call::running() == Some(handle.made) && handle.ops_started == Call::started();
        if of_running_op || handle.made.is_backward() {
            (handle.role, handle.made) = (Role::Temporary, Call::running().unwrap_or(handle.made));
        }
    }
    handles
}
