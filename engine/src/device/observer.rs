//! How `measure` and `explain` learn what devices do, without a device knowing them.

use std::cell::RefCell;

use slab::Slab;

use super::{Device, Elements};
use crate::allocator::Allocator;
use crate::backend::Kernel;

type Listener = Box<dyn Fn(&Device, Notice)>;

thread_local! {
    static LISTENERS: RefCell<Slab<Listener>> = const { RefCell::new(Slab::new()) };
}

/// Something that has happened on a device.
#[derive(Clone, Copy)]
pub(crate) enum Notice<'a> {
    /// The allocator has acted. For a request or a free: which, the address and the bytes.
    Allocator(&'a Allocator, Option<(Action, u64, usize)>),
    /// A new block has its tensor or workspace, so that `explain` can find it.
    Allocated,
    /// A request has failed, and nothing has been freed since.
    OutOfMemory,
    /// With its outputs and its inputs.
    Kernel(Kernel, &'a [Elements<'a>], &'a [Elements<'a>]),
    /// Bytes were copied off the device.
    BytesRead(usize),
    /// The program was given this many values.
    ValuesRead(usize),
}

/// The kinds of [`Event`](crate::Event).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// A tensor got a block.
    Allocate,
    /// A block went back to the cache.
    Free,
    /// A segment, or a page of an expandable one, came from the driver.
    Reserve,
    /// One went back to the driver.
    Release,
    /// A request could not be met. It has no address.
    OutOfMemory,
}

/// Gets the notices of this thread's devices until it is dropped. It must not allocate on them.
pub(crate) struct Observer(usize);

impl Observer {
    pub fn of_all(listener: impl Fn(&Device, Notice) + 'static) -> Observer {
        Observer(LISTENERS.with_borrow_mut(|all| all.insert(Box::new(listener))))
    }
}

// While a thread ends, the list may be gone before its last tensors are.
impl Drop for Observer {
    fn drop(&mut self) {
        let _ = LISTENERS.try_with(|all| all.borrow_mut().try_remove(self.0));
    }
}

impl Device {
    pub(crate) fn observe(&self, listener: impl Fn(&Device, Notice) + 'static) -> Observer {
        let own = self.clone();
        Observer::of_all(move |device, notice| {
            if *device == own {
                listener(device, notice);
            }
        })
    }

    pub(crate) fn notify(&self, notice: Notice) {
        let _ = LISTENERS.try_with(|all| all.borrow().iter().for_each(|(_, it)| it(self, notice)));
    }
}
