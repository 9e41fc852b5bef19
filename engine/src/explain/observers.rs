//! Explains moments in the middle of an op, which the device reports: a peak, a failed allocation.

use std::cell::{OnceCell, RefCell};
use std::rc::{Rc, Weak};

use super::explanation::Explanation;
use super::text;
use crate::device::Observer;
use crate::{Device, Error, Segment};

thread_local! {
    static WATCHES: RefCell<Vec<Weak<Watched>>> = const { RefCell::new(Vec::new()) };
}

/// Keeps the moment of a device's latest failed request, for a picture of it.
#[doc(hidden)]
#[must_use]
pub struct OutOfMemoryWatch(Rc<Watched>);

struct Watched {
    device: Device,
    latest: RefCell<Option<(Explanation, Vec<Segment>)>>,
}

impl OutOfMemoryWatch {
    pub fn start(device: &Device) -> OutOfMemoryWatch {
        let watched = Rc::new(Watched { device: device.clone(), latest: RefCell::default() });
        WATCHES.with_borrow_mut(|watches| {
            watches.retain(|watch| watch.strong_count() > 0);
            watches.push(Rc::downgrade(&watched));
        });
        OutOfMemoryWatch(watched)
    }

    pub fn latest(&self) -> Option<(Explanation, Vec<Segment>)> {
        self.0.latest.borrow().clone()
    }
}

/// Adds the largest holdings to an out-of-memory error. It must be done at once: when the error
/// reaches the program, many of the tensors that filled the card have been dropped.
pub(crate) struct NameHoldersInErrors;

impl Observer for NameHoldersInErrors {
    fn on_out_of_memory(&self, device: &Device, error: Error) -> Error {
        let explanation = device.explain();
        WATCHES.with_borrow(|watches| {
            for watch in watches.iter().filter_map(Weak::upgrade) {
                if watch.device == *device {
                    watch.latest.replace(Some((explanation.clone(), device.segments())));
                }
            }
        });
        error.with_holders(text::for_error(&explanation))
    }
}

/// Explains the first allocation that brings the device to `bytes` or more.
struct Threshold {
    bytes: usize,
    explanation: OnceCell<Explanation>,
}

impl Observer for Threshold {
    fn on_allocation(&self, device: &Device) {
        if device.memory_allocated() >= self.bytes {
            self.explanation.get_or_init(|| device.explain());
        }
    }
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
        let threshold = Rc::new(Threshold { bytes, explanation: OnceCell::new() });
        let result = self.observe_during(threshold.clone(), work);
        (result, Rc::into_inner(threshold).and_then(|threshold| threshold.explanation.into_inner()))
    }
}
