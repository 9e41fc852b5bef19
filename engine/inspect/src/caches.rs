//! PyTorch's allocator for a whole GPU. The engine's has one stream, so each pool gets its own, and
//! they share the card.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::Result;
use vramlings_engine::{Allocation, DryAllocator, MIB};

use crate::segments::{Pool, PoolId};

/// Which of several free blocks of one size a request gets. It depends on PyTorch's version.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TieRule {
    Oldest,
    LowestAddress,
}

pub struct Caches {
    tie_rule: TieRule,
    unused: DryAllocator,
    pools: BTreeMap<Pool, DryAllocator>,
    /// The private pools whose owners are gone. The others are never released.
    abandoned: BTreeSet<PoolId>,
    pub is_expandable: bool,
    pub reserved: usize,
    pub peak_reserved: usize,
}

impl Caches {
    pub fn new(capacity: usize, settings: &str, tie_rule: TieRule) -> Result<Caches> {
        Ok(Caches {
            tie_rule,
            unused: DryAllocator::new(capacity, settings)?,
            pools: BTreeMap::new(),
            abandoned: BTreeSet::new(),
            is_expandable: settings.replace(' ', "").contains("expandable_segments:True"),
            reserved: 0,
            peak_reserved: 0,
        })
    }

    /// As [`DryAllocator::restore`], for a segment that lay at `address`.
    pub fn restore(
        &mut self,
        pool: Pool,
        address: u64,
        is_small: bool,
        pieces: &[(Range<usize>, bool)],
    ) -> Option<Vec<Allocation>> {
        self.place_next_segment(pool, address);
        let restored = self.with_pool(pool, |allocator| allocator.restore(is_small, pieces));
        self.peak_reserved = self.reserved;
        restored.ok()
    }

    /// If it needs a new segment, that lies at `address`. At most `limit` may be reserved.
    pub fn allocate(
        &mut self,
        pool: Pool,
        address: u64,
        bytes: usize,
        limit: usize,
    ) -> Option<Allocation> {
        self.abandoned.remove(&pool.id);
        let attempt = |caches: &mut Caches| {
            let room = limit.saturating_sub(caches.reserved);
            caches.place_next_segment(pool, address);
            caches.with_pool(pool, |allocator| {
                // Nothing is released while a graph is captured, so that is undone.
                let before =
                    (pool.is_private() && room < bytes + 20 * MIB).then(|| allocator.clone());
                let retries = allocator.memory_stats().retries;
                let allocation = allocator.allocate(bytes, room);
                let was_full = allocator.memory_stats().retries > retries;
                if let Some(before) = before.filter(|_| was_full) {
                    *allocator = before;
                    return (None, false);
                }
                (allocation, was_full)
            })
        };
        let (mut allocation, was_full) = attempt(self);
        // When the card is full, PyTorch releases the caches of all streams.
        if was_full && self.pools.len() > 1 {
            self.release(|other| other != pool);
            allocation = allocation.or_else(|| attempt(self).0);
        }
        self.peak_reserved = self.peak_reserved.max(self.reserved);
        allocation
    }

    pub fn free(&mut self, pool: Pool, allocation: Allocation) {
        self.with_pool(pool, |allocator| allocator.free(allocation));
    }

    pub fn abandon(&mut self, pools: &[PoolId]) {
        self.abandoned.extend(pools);
    }

    /// Empties the caches of the pools that are `wanted`, as far as that is allowed.
    pub fn release(&mut self, wanted: impl Fn(Pool) -> bool) {
        let is_allowed = |pool: Pool| !pool.is_private() || self.abandoned.contains(&pool.id);
        let pools = self.pools.keys().copied().filter(|&pool| wanted(pool) && is_allowed(pool));
        for pool in pools.collect::<Vec<_>>() {
            self.with_pool(pool, DryAllocator::empty_cache);
        }
        // A program may make and delete thousands of graphs.
        self.pools.retain(|_, allocator| allocator.memory_stats().reserved > 0);
    }

    fn place_next_segment(&mut self, pool: Pool, address: u64) {
        if self.tie_rule == TieRule::LowestAddress {
            self.with_pool(pool, |allocator| allocator.place_next_segment(address));
        }
    }

    /// Keeps the total of reserved bytes true.
    fn with_pool<T>(&mut self, pool: Pool, act: impl FnOnce(&mut DryAllocator) -> T) -> T {
        let allocator = self.pools.entry(pool).or_insert_with(|| self.unused.clone());
        self.reserved -= allocator.memory_stats().reserved;
        let result = act(allocator);
        self.reserved += allocator.memory_stats().reserved;
        result
    }
}
