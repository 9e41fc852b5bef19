//! Tells why the allocator gave segments back to the driver.
//!
//! If the program called `empty_cache`, a replay must call it too. If the card was full, a replay
//! must not: under other settings it may not be full at that point.

use crate::history::{Event, History};
use crate::segments::PoolId;
use crate::stacks::Stacks;

/// Segments that were released together.
pub struct Release {
    pub moment: usize,
    pub reason: Reason,
    /// The private pools among them. A snapshot has no other sign that their owners are gone.
    pub abandoned: Vec<PoolId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    EmptyCache,
    FullCard,
    /// A `MemPool` releases its own segments when it is deleted.
    DeletedPool,
}

/// In order.
pub fn find(history: &History, stacks: &Stacks) -> Vec<Release> {
    let is_release = |event: &Event| matches!(event, Event::Release(..));
    let (mut releases, mut moment) = (Vec::new(), 0);
    let peak = history.peak_reserved();
    let has_failure = history.events.iter().any(|event| matches!(event, Event::OutOfMemory { .. }));
    for run in history.events.chunk_by(|a, b| is_release(a) && is_release(b)) {
        if let Event::Release(_, stack) = run[0] {
            let is_empty_cache = stacks.stacks[stack].is_empty_cache;
            let was_forced = !is_empty_cache
                && match history.events.get(moment + run.len()) {
                    Some(Event::OutOfMemory { .. }) => true,
                    // The card holds at least the peak, so a smaller total cannot have filled it.
                    // Without stacks, only a failure shows that it was ever close to full.
                    Some(Event::Reserve(segment)) => {
                        history.totals[moment].reserved + segment.size > peak
                            && (history.has_stacks_of_frees || has_failure)
                    }
                    _ => false,
                };
            let private = run.iter().filter_map(|event| match event {
                Event::Release(segment, _) if segment.pool.is_private() => Some(segment.pool.id),
                _ => None,
            });
            let abandoned: Vec<PoolId> = private.collect();
            // A request that makes room for itself gives the release its own stack.
            let is_by_a_request = match history.events[moment + run.len()..] {
                [Event::OutOfMemory { .. }, ..] => true,
                [Event::Reserve(_), Event::Allocate(id), ..] => history.blocks[id].stack == stack,
                _ => false,
            };
            let reason = if abandoned.len() == run.len() && !is_empty_cache && !is_by_a_request {
                Reason::DeletedPool
            } else if was_forced {
                Reason::FullCard
            } else {
                Reason::EmptyCache
            };
            releases.push(Release { moment, reason, abandoned });
        }
        moment += run.len();
    }
    releases
}
