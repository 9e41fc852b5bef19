//! Makes a history's requests again, on the engine's allocator, under any settings.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use vramlings_engine::Allocation;

use crate::caches::{Caches, TieRule};
use crate::failure;
use crate::history::{BlockId, Event, History, Layout};
use crate::releases::{Reason, Release};
use crate::segments::Segment;

/// Stands in for the size of a card that never filled up. It is larger than any.
const UNLIMITED: usize = 1 << 42;

/// The most that can be reserved. A snapshot does not have it, unless a request failed.
#[derive(Clone, Copy)]
pub enum Capacity {
    Given(usize),
    Measured(usize),
    /// The card filled up, so it holds little more than the recording's peak.
    AtLeast(usize),
    Unlimited,
}

impl Capacity {
    /// What the history shows.
    pub fn of(history: &History, releases: &[Release]) -> Capacity {
        let peak = history.peak_reserved();
        let limits = (0..history.events.len()).filter_map(|moment| limit_at(history, moment, peak));
        match limits.max() {
            Some(limit) => Capacity::Measured(limit.max(peak)),
            None if releases.iter().any(|it| it.reason == Reason::FullCard) => {
                Capacity::AtLeast(peak)
            }
            None => Capacity::Unlimited,
        }
    }

    pub fn bytes(self) -> Option<usize> {
        match self {
            Capacity::Given(bytes) | Capacity::Measured(bytes) | Capacity::AtLeast(bytes) => {
                Some(bytes)
            }
            Capacity::Unlimited => None,
        }
    }

    pub fn most(self) -> usize {
        self.bytes().unwrap_or(UNLIMITED).min(UNLIMITED)
    }
}

/// What becomes of the memory from before the history.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// It is put back exactly where it was, if the settings and the room allow such segments.
    AsRecorded,
    /// The blocks that were in use are requested, and there is no cache.
    Afresh,
}

#[derive(Clone, Copy)]
pub struct Replay {
    pub began_afresh: bool,
    pub peak_reserved: usize,
    /// The moment of the first request that did not fit.
    pub failed_at: Option<usize>,
    /// The first moment at which the outcome or the reserved bytes are not those of the recording.
    pub differs_at: Option<usize>,
}

/// What all the replays of one history have in common.
pub struct Replayer<'a> {
    pub history: &'a History,
    pub releases: &'a [Release],
    /// See [`oldest_first`].
    pub first_segments: &'a [Segment],
    pub capacity: Capacity,
    pub tie_rule: TieRule,
}

/// For each of the history's blocks.
type Allocations = [Option<Allocation>];

impl Replayer<'_> {
    /// Keeps the rule under which the recorded settings follow the recording furthest, and returns
    /// that replay.
    pub fn choose_tie_rule(&mut self, settings: &str) -> Result<Replay> {
        let under = |tie_rule| Replayer { tie_rule, ..*self }.run(settings, Start::AsRecorded);
        // If both match, the likelier is kept. Older versions of PyTorch go by the address.
        let (likely, other) = match self.history.has_pool_ids {
            true => (TieRule::Oldest, TieRule::LowestAddress),
            false => (TieRule::LowestAddress, TieRule::Oldest),
        };
        let mut best = (likely, under(likely)?);
        if let Some(moment) = best.1.differs_at {
            let replay = under(other)?;
            if replay.differs_at.is_none_or(|later| later > moment) {
                best = (other, replay);
            }
        }
        self.tie_rule = best.0;
        Ok(best.1)
    }

    pub fn run(&self, settings: &str, start: Start) -> Result<Replay> {
        let (history, capacity) = (self.history, self.capacity.most());
        let mut caches = Caches::new(capacity, settings, self.tie_rule)?;
        let mut allocations = Vec::from_iter(history.blocks.iter().map(|_| None));
        let began_afresh = start == Start::Afresh;
        let has_started = match start {
            Start::AsRecorded if self.restore(&mut caches, &mut allocations) => true,
            Start::AsRecorded => return self.run(settings, Start::Afresh),
            Start::Afresh => self.request_first_blocks(&mut caches, &mut allocations),
        };
        let (failed_at, differs_at) = match has_started {
            true => self.play(&mut caches, &mut allocations),
            false => (Some(0), Some(0)),
        };
        Ok(Replay { began_afresh, peak_reserved: caches.peak_reserved, failed_at, differs_at })
    }

    /// The moments of the first failure, and of the first difference from the recording.
    fn play(
        &self,
        caches: &mut Caches,
        allocations: &mut Allocations,
    ) -> (Option<usize>, Option<usize>) {
        let (history, mut failed_at, mut differs_at) = (self.history, None, None);
        let (mut releases, peak) = (self.releases.iter().peekable(), history.peak_reserved());
        for (moment, &event) in history.events.iter().enumerate() {
            if let Some(Release { reason, abandoned, .. }) =
                releases.next_if(|it| it.moment == moment)
            {
                caches.abandon(abandoned);
                match reason {
                    Reason::EmptyCache => caches.release(|_| true),
                    Reason::DeletedPool => caches.release(|pool| abandoned.contains(&pool.id)),
                    Reason::FullCard => {}
                }
            }
            let (fits, fitted_then) = match event {
                Event::Allocate(id) => (self.request(caches, allocations, id), true),
                // The recording has no tensor for it, so if it fits now, it is freed at once.
                Event::OutOfMemory { size, pool, .. } => {
                    let limit = match self.capacity {
                        Capacity::Measured(_) => limit_at(history, moment, peak),
                        _ => None,
                    };
                    let allocation =
                        caches.allocate(pool, 0, size, limit.unwrap_or(self.capacity.most()));
                    (allocation.map(|allocation| caches.free(pool, allocation)).is_some(), false)
                }
                Event::Cache(id) => {
                    if let Some(allocation) = allocations[id].take() {
                        caches.free(history.blocks[id].pool, allocation);
                    }
                    continue;
                }
                _ => continue,
            };
            if fits != fitted_then || caches.reserved != history.totals[moment + 1].reserved {
                differs_at = differs_at.or(Some(moment));
            }
            failed_at = failed_at.or((!fits).then_some(moment));
            if !fits && fitted_then {
                break;
            }
        }
        (failed_at, differs_at)
    }

    /// False if the allocator cannot have made such segments.
    fn restore(&self, caches: &mut Caches, allocations: &mut Allocations) -> bool {
        // The runs of pages of one pool lie in one range of addresses, and are restored together.
        let mut ranges: BTreeMap<_, Vec<&Segment>> = BTreeMap::new();
        for (age, segment) in self.first_segments.iter().enumerate() {
            let range = if segment.is_expandable { 0 } else { age + 1 };
            ranges.entry((segment.pool, segment.is_small, range)).or_default().push(segment);
        }
        let layout = Layout::at_start(self.history);
        ranges.into_iter().all(|((pool, is_small, range), mut segments)| {
            if caches.is_expandable != (range == 0) {
                return false;
            }
            segments.sort_by_key(|segment| segment.address);
            let (address, mut pieces, mut ids) = (segments[0].address, Vec::new(), Vec::new());
            for segment in &segments {
                let mut offset = (segment.address - address) as usize;
                for (size, id) in layout.pieces(segment, &self.history.blocks) {
                    pieces.push((offset..offset + size, id.is_some()));
                    ids.extend(id);
                    offset += size;
                }
            }
            let Some(restored) = caches.restore(pool, address, is_small, &pieces) else {
                return false;
            };
            ids.into_iter().zip(restored).for_each(|(id, one)| allocations[id] = Some(one));
            true
        })
    }

    fn request_first_blocks(&self, caches: &mut Caches, allocations: &mut Allocations) -> bool {
        let blocks_in = |one: &Segment| self.history.first_blocks.range(one.address..one.end());
        let mut blocks = self.first_segments.iter().flat_map(blocks_in);
        blocks.all(|(_, &id)| self.request(caches, allocations, id))
    }

    fn request(&self, caches: &mut Caches, allocations: &mut Allocations, id: BlockId) -> bool {
        let block = &self.history.blocks[id];
        allocations[id] =
            caches.allocate(block.pool, block.address, block.requested, self.capacity.most());
        allocations[id].is_some()
    }
}

/// If a request failed at this moment, the most that could be reserved then.
fn limit_at(history: &History, moment: usize, peak: usize) -> Option<usize> {
    let Event::OutOfMemory { size, device_free, .. } = history.events[moment] else { return None };
    Some(failure::limit(size, history.totals[moment].reserved, device_free, peak))
}

/// The segments from before the history, in their likely order of age.
///
/// A snapshot does not give segments' ages. The driver tends to hand out addresses in one direction,
/// which the history's own segments show. Pages are mapped from the lowest address up.
pub fn oldest_first(history: &History) -> Vec<Segment> {
    let addresses: Vec<u64> = (history.events.iter())
        .filter_map(|event| match event {
            Event::Reserve(segment) if !segment.is_expandable => Some(segment.address),
            _ => None,
        })
        .collect();
    let rises = addresses.windows(2).filter(|pair| pair[1] > pair[0]).count();
    let mut segments: Vec<Segment> = history.first_segments.iter().copied().collect();
    if 2 * rises < addresses.len().max(1) {
        segments
            .sort_by_key(|segment| Reverse((!segment.is_expandable).then_some(segment.address)));
    }
    segments
}
