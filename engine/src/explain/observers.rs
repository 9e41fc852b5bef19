//! Explains moments in the middle of an op, which the device reports: a peak, a failed allocation.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use super::explanation::Explanation;
use super::text;
use crate::device::{Notice, Observer};
use crate::{Device, Error, Segment};

/// Keeps the moment of a device's latest failed request, for a picture of it.
#[doc(hidden)]
#[must_use]
pub struct OutOfMemoryWatch {
    latest: Rc<RefCell<Option<Moment>>>,
    _observer: Observer,
}

type Moment = (Explanation, Vec<Segment>);

impl OutOfMemoryWatch {
    pub fn start(device: &Device) -> OutOfMemoryWatch {
        let latest = Rc::new(RefCell::new(None));
        let shared = latest.clone();
        let _observer = device.observe(move |device, notice| {
            if let Notice::OutOfMemory = notice {
                shared.replace(Some((device.explain(), device.segments())));
            }
        });
        OutOfMemoryWatch { latest, _observer }
    }

    pub fn latest(&self) -> Option<Moment> {
        self.latest.borrow().clone()
    }
}

/// Adds the largest holdings to an out-of-memory error. It must be done at once: when the error
/// reaches the program, many of the tensors that filled the card have been dropped.
pub(crate) fn with_holders(device: &Device, error: Error) -> Error {
    error.with_holders(text::for_error(&device.explain()))
}

impl Device {
    /// Runs `work`, and explains the first allocation that brings the device to `bytes` or more.
    /// Give it the peak of an earlier run to see what that peak is made of.
    ///
    /// ```
    /// # use vramlings_engine::prelude::*;
    /// # let device = Device::from_env()?;
    /// let (y, peak) = device.explain_at(2 * MIB, || Tensor::zeros(&[512, 512], &device)?.exp());
    /// assert_eq!(peak.unwrap().blocks().len(), 2);
    /// # y?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn explain_at<T>(
        &self,
        bytes: usize,
        work: impl FnOnce() -> T,
    ) -> (T, Option<Explanation>) {
        let first = Rc::new(OnceCell::new());
        let shared = first.clone();
        let _observer = self.observe(move |device, notice| {
            if matches!(notice, Notice::Allocated) && device.memory_allocated() >= bytes {
                shared.get_or_init(|| device.explain());
            }
        });
        (work(), first.get().cloned())
    }
}
