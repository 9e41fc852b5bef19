//! The requests that did not fit, and why.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use vramlings_engine::MIB;

use crate::history::{Event, History, Layout};
use crate::segments::Pool;
use crate::stacks::{StackId, Stacks};

/// The last request that failed.
pub struct Failure {
    pub moment: usize,
    pub requested: usize,
    pub stack: StackId,
    pub allocated: usize,
    /// Reserved, and free for reuse.
    pub cached: usize,
    /// The part of that which lies outside the request's own private pool, or in one if it has none.
    pub in_other_pools: usize,
    /// Of the rest.
    pub largest_cached_block: usize,
    /// The request's own.
    pub pool: Pool,
    /// Largest first.
    pub private_pools: Vec<PrivatePool>,
    /// What the driver said was free, if the snapshot has it.
    pub device_free: Option<usize>,
    /// See [`limit`].
    pub limit: usize,
    /// Whether the program made no request after it.
    pub ends_the_history: bool,
    /// How many requests failed in all.
    pub count: usize,
}

pub struct PrivatePool {
    pub pool: Pool,
    pub reserved: usize,
    pub cached: usize,
    /// That of its first request.
    pub stack: StackId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    LargerThanTheCard,
    FullCard,
    Fragmentation,
    /// What is free would be enough, but pools do not lend to one another.
    PrivatePools,
    /// The driver had room, so the process had a limit of its own.
    ProcessLimit,
}

/// The most that could be reserved when a request failed.
///
/// If the driver had room for the request, a lower limit stopped it. The snapshot does not have
/// that limit, but it is at least the peak of what was reserved.
pub fn limit(size: usize, reserved: usize, device_free: Option<usize>, peak: usize) -> usize {
    match device_free {
        Some(free) if !has_room(free, size) => reserved + free,
        _ => peak,
    }
}

/// A segment or a run of pages is at most 20 MiB larger than the request that it is fetched for.
fn has_room(device_free: usize, requested: usize) -> bool {
    device_free >= requested + 20 * MIB
}

impl Failure {
    pub fn find(history: &History) -> Option<Failure> {
        let is_failure = |event: &Event| matches!(event, Event::OutOfMemory { .. });
        let moment = history.events.iter().rposition(is_failure)?;
        let Event::OutOfMemory { size, device_free, pool, stack } = history.events[moment] else {
            return None;
        };
        let mut layout = Layout::at_start(history);
        history.events[..moment].iter().for_each(|&event| layout.apply(event, &history.blocks));
        let mut pools: BTreeMap<_, PrivatePool> = BTreeMap::new();
        let (mut cached, mut within_reach) = (0, Vec::new());
        for segment in layout.segments.iter() {
            let pieces = layout.pieces(segment, &history.blocks).into_iter();
            let free = pieces.filter(|(_, block)| block.is_none()).map(|(size, _)| size);
            let bytes: usize = free.clone().sum();
            cached += bytes;
            within_reach.extend(free.filter(|_| segment.pool.id == pool.id));
            if segment.pool.is_private() {
                let stack = Stacks::BEFORE_HISTORY;
                let new = PrivatePool { pool: segment.pool, reserved: 0, cached: 0, stack };
                let private = pools.entry(segment.pool.id).or_insert(new);
                (private.reserved, private.cached) =
                    (private.reserved + segment.size, private.cached + bytes);
            }
        }
        for block in history.blocks.iter().rev().filter(|it| it.stack != Stacks::BEFORE_HISTORY) {
            pools.entry(block.pool.id).and_modify(|private| private.stack = block.stack);
        }
        let mut private_pools: Vec<PrivatePool> = pools.into_values().collect();
        private_pools.sort_by_key(|private| Reverse(private.reserved));
        let totals = history.totals[moment];
        Some(Failure {
            moment,
            requested: size,
            stack,
            allocated: totals.allocated,
            cached,
            in_other_pools: cached - within_reach.iter().sum::<usize>(),
            largest_cached_block: within_reach.into_iter().max().unwrap_or(0),
            pool,
            private_pools,
            device_free,
            limit: limit(size, totals.reserved, device_free, history.peak_reserved()),
            ends_the_history: history.after_last_request() == moment + 1,
            count: history.events.iter().filter(|event| is_failure(event)).count(),
        })
    }

    /// It is fragmentation if the cache would have made the difference, or if other settings fit.
    /// But the card counts as full if the cache is only scraps, or is less than what has `grown`.
    pub fn cause(&self, other_settings_fit: bool, grown: usize) -> Cause {
        let unused = self.limit.saturating_sub(self.allocated + self.in_other_pools);
        let cached = self.cached - self.in_other_pools;
        let needs_cache = (unused.saturating_sub(cached) + 1..=unused).contains(&self.requested);
        let needs_other_pools =
            (unused + 1..=unused + self.in_other_pools).contains(&self.requested);
        let is_scraps = unused < self.limit / 16;
        // Where a private pool has most of the cache, that is the thing to change.
        let is_pooled = self.in_other_pools >= cached.max(grown).max(self.limit / 16);
        if is_pooled && (needs_other_pools || needs_cache) {
            Cause::PrivatePools
        } else if (other_settings_fit || needs_cache && !is_scraps) && cached >= grown {
            Cause::Fragmentation
        } else if self.device_free.is_some_and(|free| has_room(free, self.requested)) {
            Cause::ProcessLimit
        } else if self.device_free.is_some() && self.requested > self.limit {
            Cause::LargerThanTheCard
        } else {
            Cause::FullCard
        }
    }
}
