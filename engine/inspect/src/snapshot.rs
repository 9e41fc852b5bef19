//! The parts of one process's snapshot that we use.

use std::collections::BTreeMap;

use vramlings_engine::{DryAllocator, MIB};

use crate::segments::{Pool, Segment};
use crate::stacks::StackId;

pub struct Snapshot {
    /// Those that have a segment or an event, by their index.
    pub gpus: BTreeMap<usize, Gpu>,
    pub settings: Settings,
}

/// The allocator's settings when the snapshot was taken.
#[derive(Clone, Default)]
pub struct Settings {
    pub max_split_size: Option<usize>,
    pub expandable_segments: bool,
    /// The text of `PYTORCH_CUDA_ALLOC_CONF`, which may have settings that we do not model.
    pub as_written: String,
}

/// One GPU's memory when the snapshot was taken, and the events that led to it.
#[derive(Default)]
pub struct Gpu {
    pub segments: Vec<Segment>,
    pub blocks: Vec<LiveBlock>,
    pub entries: Vec<Entry>,
    /// Whether the entries name their pools, as they do after PyTorch 2.11.
    pub has_pool_ids: bool,
}

pub struct LiveBlock {
    pub address: u64,
    pub size: usize,
    pub requested: usize,
    pub pool: Pool,
    pub stack: StackId,
    /// Its tensor is gone, but another stream may still be using it.
    pub is_awaiting_free: bool,
}

pub struct Entry {
    pub action: Action,
    pub address: u64,
    pub size: usize,
    pub pool: Pool,
    pub stack: StackId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Alloc,
    FreeRequested,
    FreeCompleted,
    Reserve { is_expandable: bool },
    Release { is_expandable: bool },
    OutOfMemory { device_free: Option<usize> },
}

impl Entry {
    /// For an entry that reserves or releases one. It does not say which pool of sizes the segment
    /// serves, but its size nearly always does.
    pub fn segment(&self, is_expandable: bool) -> Segment {
        let Entry { address, size, pool, .. } = *self;
        let is_small = if is_expandable { !size.is_multiple_of(20 * MIB) } else { size == 2 * MIB };
        Segment { address, size, pool, is_small, is_expandable }
    }
}

impl Settings {
    /// The settings that our allocator has, as PyTorch spells them.
    pub fn modelled(&self) -> String {
        let split = self.max_split_size.map(|size| format!("max_split_size_mb:{}", size / MIB));
        let expandable = self.expandable_segments.then(|| "expandable_segments:True".into());
        split.into_iter().chain(expandable).collect::<Vec<_>>().join(",")
    }

    pub fn has_unmodelled(&self) -> bool {
        DryAllocator::new(0, &self.as_written).is_err()
    }
}
