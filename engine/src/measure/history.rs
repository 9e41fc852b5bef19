//! A log of what the allocator did, like PyTorch's `_record_memory_history`.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::panic::Location;
use std::rc::Rc;

use crate::allocator::Allocator;
use crate::call::Call;
use crate::device::{Notice, Observer};
use crate::{Action, Device};

/// A history keeps this many events, so that a long run does not fill the host.
const MAX_EVENTS: usize = 200_000;

/// Logs a device's allocator until it is dropped.
///
/// ```
/// # use vramlings_engine::{prelude::*, Action};
/// # let device = Device::from_env()?;
/// let history = device.record_history();
/// drop(Tensor::zeros(&[4], &device)?);
/// let actions: Vec<Action> = history.events().iter().map(|event| event.action).collect();
/// assert_eq!(actions, [Action::Reserve, Action::Allocate, Action::Free]);
/// # Ok::<(), Error>(())
/// ```
#[must_use]
pub struct History {
    log: Rc<RefCell<Log>>,
    _observer: Observer,
}

/// One thing that the allocator did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// What it did.
    pub action: Action,
    /// Where, as in [`Device::segments`].
    pub address: u64,
    /// The bytes that a tensor asked for, or those of the segment or page.
    pub size: usize,
    /// The op that was running, and its line. A plain `drop` has none.
    pub call: Option<(&'static str, &'static Location<'static>)>,
}

#[derive(Default)]
struct Log {
    events: Vec<Event>,
    is_cut_short: bool,
    /// What was reserved at the last event, and after how many driver calls.
    reserved: BTreeSet<(u64, usize)>,
    driver_calls: usize,
}

impl Device {
    /// Starts a log. Its first events are the segments that are reserved already.
    pub fn record_history(&self) -> History {
        let log = Rc::new(RefCell::new(Log::default()));
        self.with_allocator(|allocator| log.borrow_mut().note_segments(allocator));
        let shared = log.clone();
        History { log, _observer: self.observe(move |_, notice| shared.borrow_mut().note(notice)) }
    }
}

impl History {
    /// The first 200,000 events, in order.
    pub fn events(&self) -> Vec<Event> {
        self.log.borrow().events.clone()
    }

    /// Whether there were more events than that.
    pub fn is_cut_short(&self) -> bool {
        self.log.borrow().is_cut_short
    }
}

impl Log {
    /// Logs any change of segments, and then the request or the free, if there is one.
    fn note(&mut self, notice: Notice) {
        if let (Notice::Allocator(allocator, event), false) = (notice, self.is_cut_short) {
            self.note_segments(allocator);
            event.into_iter().for_each(|(action, address, size)| self.push(action, address, size));
        }
    }

    fn note_segments(&mut self, allocator: &Allocator) {
        let calls = allocator.stats().driver_allocations + allocator.stats().driver_frees;
        if std::mem::replace(&mut self.driver_calls, calls) == calls {
            return;
        }
        let pieces = allocator.segments().into_iter().flat_map(|segment| {
            let piece = segment.page_size.unwrap_or(segment.size);
            (0..segment.size)
                .step_by(piece)
                .map(move |offset| (segment.address + offset as u64, piece))
        });
        let (before, now): (_, BTreeSet<_>) =
            (std::mem::take(&mut self.reserved), pieces.take(MAX_EVENTS).collect());
        before
            .difference(&now)
            .for_each(|&(address, size)| self.push(Action::Release, address, size));
        now.difference(&before)
            .for_each(|&(address, size)| self.push(Action::Reserve, address, size));
        self.reserved = now;
    }

    fn push(&mut self, action: Action, address: u64, size: usize) {
        self.is_cut_short = self.events.len() == MAX_EVENTS;
        if !self.is_cut_short {
            let call = Call::running().map(|call| (call.op, call.line.0));
            self.events.push(Event { action, address, size, call });
        }
    }
}
