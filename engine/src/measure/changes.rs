//! Noticing that a tensor was changed in place.

use std::cell::Cell;
use std::panic::Location;
use std::rc::Rc;

use crate::Tensor;
use crate::call::Call;

/// Observes the in-place ops on a tensor's storage, through any view. It keeps no memory alive.
///
/// ```
/// # use vramlings_engine::prelude::*;
/// # let device = Device::from_env()?;
/// let x = Tensor::ones(&[4], &device)?;
/// let changes = x.watch_changes();
/// assert!(changes.latest().is_none());
/// x.detach().mul_(2.0)?;
/// assert_eq!(changes.latest().map(|(op, _line)| op), Some("mul_"));
/// assert_eq!(device.memory_allocated(), 0);
/// # Ok::<(), Error>(())
/// ```
#[must_use]
pub struct Changes {
    version_at_start: u64,
    write: Rc<Cell<(u64, Call)>>,
}

impl Tensor {
    /// Starts to observe changes to this tensor's values.
    pub fn watch_changes(&self) -> Changes {
        Changes { version_at_start: self.storage().version(), write: self.storage().shared_write() }
    }
}

impl Changes {
    /// The same for all that observe one storage, for as long as any of them lives.
    #[doc(hidden)]
    pub fn storage_id(&self) -> usize {
        Rc::as_ptr(&self.write).addr()
    }

    /// The latest op to change the storage since the start, and its line.
    pub fn latest(&self) -> Option<(&'static str, &'static Location<'static>)> {
        let (version, call) = self.write.get();
        (version != self.version_at_start).then_some((call.op, call.line.0))
    }
}
