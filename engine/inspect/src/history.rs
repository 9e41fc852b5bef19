//! One GPU's memory at every event.
//!
//! A snapshot has the memory at its end, and the events before that. They need not reach back to
//! the start of the program, so the memory before the first event is worked out backwards.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use vramlings_engine::MIB;
use vramlings_trace::rounded;

use crate::segments::{Pool, Segment, Segments};
use crate::snapshot::{Action, Entry, Gpu, Settings};
use crate::stacks::{Site, StackId, Stacks};

/// A place in [`History::blocks`].
pub type BlockId = usize;

/// One allocation, from its request to its free.
pub struct Block {
    pub address: u64,
    pub requested: usize,
    /// What it adds to `memory_allocated`.
    pub size: usize,
    pub pool: Pool,
    pub stack: StackId,
    /// The stack of its free.
    pub freed_by: StackId,
    /// It counts as allocated from the first of these moments until just before the second.
    pub lifetime: std::ops::Range<usize>,
}

#[derive(Clone, Copy)]
pub enum Event {
    Allocate(BlockId),
    /// The tensor is gone.
    Free(BlockId),
    /// The block is back in the cache. That is later than `Free` if another stream was using it.
    Cache(BlockId),
    Reserve(Segment),
    Release(Segment, StackId),
    OutOfMemory {
        size: usize,
        device_free: Option<usize>,
        pool: Pool,
        stack: StackId,
    },
}

#[derive(Clone, Copy)]
pub struct Totals {
    pub allocated: usize,
    pub reserved: usize,
}

/// A *moment* is a number of events: moment 0 is before the first, and moment 1 after it.
#[derive(Default)]
pub struct History {
    pub blocks: Vec<Block>,
    pub events: Vec<Event>,
    /// For each moment.
    pub totals: Vec<Totals>,
    pub first_segments: Segments,
    /// The blocks that are older than the first event, by address.
    pub first_blocks: BTreeMap<u64, BlockId>,
    /// False if the events do not lead to the blocks that the snapshot ends with.
    pub is_consistent: bool,
    /// Whether frees have stacks of their own, as they do by default.
    pub has_stacks_of_frees: bool,
    /// See [`Gpu::has_pool_ids`].
    pub has_pool_ids: bool,
}

impl History {
    pub fn of(gpu: &Gpu, settings: &Settings) -> History {
        let mut history =
            History { is_consistent: true, has_pool_ids: gpu.has_pool_ids, ..History::default() };
        history.pair_allocations_with_frees(gpu);
        gpu.segments.iter().for_each(|&segment| history.first_segments.add(segment));
        for event in history.events.iter().rev() {
            match event {
                Event::Reserve(segment) => history.first_segments.remove(segment),
                Event::Release(segment, _) => history.first_segments.add(*segment),
                _ => {}
            }
        }
        history.measure(settings);
        history
    }

    /// Whether memory was reserved before the first event.
    pub fn began_late(&self) -> bool {
        self.totals[0].reserved > 0 && !self.events.is_empty()
    }

    /// The first moment with the most allocated.
    pub fn peak(&self) -> usize {
        let moments = 0..self.totals.len();
        moments.min_by_key(|&moment| Reverse(self.totals[moment].allocated)).unwrap_or(0)
    }

    pub fn peak_reserved(&self) -> usize {
        self.totals.iter().map(|totals| totals.reserved).max().unwrap_or(0)
    }

    /// The moment after the last request. What follows it is only the program tidying up.
    pub fn after_last_request(&self) -> usize {
        let is_request =
            |event: &Event| matches!(event, Event::Allocate(_) | Event::OutOfMemory { .. });
        self.events.iter().rposition(is_request).map_or(0, |index| index + 1)
    }

    /// What is allocated at a moment, by the line that allocated it, largest first.
    pub fn by_site(&self, moment: usize, stacks: &Stacks) -> Vec<(Site, Amount)> {
        let mut amounts: FxHashMap<Site, Amount> = FxHashMap::default();
        for block in self.blocks.iter().filter(|block| block.lifetime.contains(&moment)) {
            amounts.entry(stacks.site(block.stack)).or_default().add(block);
        }
        let mut amounts: Vec<_> = amounts.into_iter().collect();
        amounts.sort_by_key(|&(site, amount)| (Reverse(amount.bytes), site));
        amounts
    }

    /// Fills in the events and the blocks. A block's size stays 0 unless the snapshot gives it.
    fn pair_allocations_with_frees(&mut self, gpu: &Gpu) {
        let mut in_use: FxHashMap<u64, BlockId> = FxHashMap::default();
        for entry @ &Entry { action, address, size, pool, stack } in &gpu.entries {
            let moment = self.events.len() + 1;
            let block = |stack, lifetime| Block {
                address,
                requested: size,
                size: 0,
                pool,
                stack,
                freed_by: Stacks::EMPTY,
                lifetime,
            };
            let event = match action {
                Action::Alloc => {
                    let id = self.add_block(block(stack, moment..usize::MAX));
                    self.is_consistent &= in_use.insert(address, id).is_none();
                    Event::Allocate(id)
                }
                Action::FreeRequested | Action::FreeCompleted => {
                    self.has_stacks_of_frees |= stack != Stacks::EMPTY;
                    let id = *in_use.entry(address).or_insert_with(|| {
                        self.add_block(block(Stacks::BEFORE_HISTORY, 0..usize::MAX))
                    });
                    let lifetime = &mut self.blocks[id].lifetime;
                    let was_allocated = lifetime.end == usize::MAX;
                    lifetime.end = lifetime.end.min(moment);
                    if was_allocated {
                        self.blocks[id].freed_by = stack;
                        self.events.push(Event::Free(id));
                    }
                    if action == Action::FreeRequested {
                        continue;
                    }
                    in_use.remove(&address);
                    Event::Cache(id)
                }
                Action::Reserve { is_expandable } => Event::Reserve(entry.segment(is_expandable)),
                Action::Release { is_expandable } => {
                    Event::Release(entry.segment(is_expandable), stack)
                }
                Action::OutOfMemory { device_free } => {
                    Event::OutOfMemory { size, device_free, pool, stack }
                }
            };
            self.events.push(event);
        }
        for live in &gpu.blocks {
            let has_stack = live.stack != Stacks::EMPTY || gpu.entries.is_empty();
            let id = in_use.remove(&live.address).unwrap_or_else(|| {
                self.add_block(Block {
                    address: live.address,
                    requested: live.requested,
                    size: 0,
                    pool: live.pool,
                    stack: if has_stack { live.stack } else { Stacks::BEFORE_HISTORY },
                    freed_by: Stacks::EMPTY,
                    lifetime: 0..if live.is_awaiting_free { 0 } else { usize::MAX },
                })
            });
            self.blocks[id].size = live.size;
        }
        self.is_consistent &= in_use.is_empty();
    }

    fn add_block(&mut self, block: Block) -> BlockId {
        if block.lifetime.start == 0 {
            let overlapped = self.first_blocks.insert(block.address, self.blocks.len());
            self.is_consistent &= overlapped.is_none();
        }
        self.blocks.push(block);
        self.blocks.len() - 1
    }

    /// Fills in the totals, and the sizes of the blocks.
    fn measure(&mut self, settings: &Settings) {
        let mut layout = Layout::at_start(self);
        for block in self.blocks.iter_mut().filter(|block| block.lifetime.start == 0) {
            layout.find_size(block, settings);
        }
        let at_start = self.blocks.iter().filter(|block| block.lifetime.contains(&0));
        let mut allocated = at_start.map(|block| block.size).sum();
        self.totals.push(Totals { allocated, reserved: layout.segments.bytes() });
        for &event in &self.events {
            match event {
                Event::Allocate(id) => {
                    layout.find_size(&mut self.blocks[id], settings);
                    allocated += self.blocks[id].size;
                }
                Event::Free(id) => allocated -= self.blocks[id].size,
                _ => {}
            }
            layout.apply(event, &self.blocks);
            self.totals.push(Totals { allocated, reserved: layout.segments.bytes() });
        }
    }
}

/// Some blocks, and their bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Amount {
    pub bytes: usize,
    pub blocks: usize,
}

impl Amount {
    pub fn add(&mut self, block: &Block) {
        *self = Amount { bytes: self.bytes + block.size, blocks: self.blocks + 1 };
    }

    pub fn subtract(&mut self, block: &Block) {
        *self = Amount { bytes: self.bytes - block.size, blocks: self.blocks - 1 };
    }
}

/// Where the segments and the blocks in use lie, at one moment.
pub struct Layout {
    pub segments: Segments,
    pub blocks: BTreeMap<u64, BlockId>,
}

impl Layout {
    pub fn at_start(history: &History) -> Layout {
        Layout { segments: history.first_segments.clone(), blocks: history.first_blocks.clone() }
    }

    pub fn apply(&mut self, event: Event, blocks: &[Block]) {
        match event {
            Event::Allocate(id) => _ = self.blocks.insert(blocks[id].address, id),
            Event::Cache(id) => _ = self.blocks.remove(&blocks[id].address),
            Event::Reserve(segment) => self.segments.add(segment),
            Event::Release(segment, _) => self.segments.remove(&segment),
            Event::Free(_) | Event::OutOfMemory { .. } => {}
        }
    }

    /// A segment from start to end: the size of each piece, and its block unless it is free.
    pub fn pieces(&self, segment: &Segment, blocks: &[Block]) -> Vec<(usize, Option<BlockId>)> {
        let (mut at, mut pieces) = (segment.address, Vec::new());
        for (&address, &id) in self.blocks.range(segment.address..segment.end()) {
            let start = address.max(at);
            let end = address.saturating_add(blocks[id].size as u64).clamp(start, segment.end());
            pieces.extend([((start - at) as usize, None), ((end - start) as usize, Some(id))]);
            at = end;
        }
        pieces.push(((segment.end() - at) as usize, None));
        pieces.retain(|&(size, _)| size > 0);
        pieces
    }

    /// An event has only the request. The block is all of the free space at its address, if the
    /// allocator's rules leave the rest unsplit.
    fn find_size(&self, block: &mut Block, settings: &Settings) {
        if block.size > 0 {
            return;
        }
        block.size = rounded(block.requested);
        let segment = self.segments.containing(block.address);
        let Some(segment) = segment.filter(|segment| !segment.is_small && !segment.is_expandable)
        else {
            return;
        };
        let next = self
            .blocks
            .range(block.address.saturating_add(1)..)
            .next()
            .map(|(&address, _)| address);
        let room = (next.unwrap_or(u64::MAX).min(segment.end()) - block.address) as usize;
        let is_oversized = settings.max_split_size.is_some_and(|limit| block.size >= limit);
        if room > block.size && (room - block.size <= MIB || is_oversized) {
            block.size = room;
        }
    }
}
