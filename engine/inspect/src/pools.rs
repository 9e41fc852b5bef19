//! Finds the private pools of a history whose events do not name them, as in PyTorch 2.11 and older.
//!
//! The segments at the end still have their pools, and a block's pool is its segment's. A pool that
//! was released before the end shows only in how the allocator treated its segments.

use rustc_hash::{FxHashMap, FxHashSet};
use vramlings_trace::rounded;

use crate::history::{Event, History, Layout};
use crate::segments::{Pool, PoolId, Segment, Segments};
use crate::snapshot::{Action, Gpu, Settings};

/// The history, with each event in its pool.
pub fn history_of(mut gpu: Gpu, settings: &Settings) -> History {
    if gpu.has_pool_ids {
        return History::of(&gpu, settings);
    }
    follow_segments(&mut gpu, &[]);
    let history = History::of(&gpu, settings);
    let released = released_pools(&history, settings);
    if released.iter().all(|&id| id == Pool::ORDINARY) {
        return history;
    }
    follow_segments(&mut gpu, &released);
    History::of(&gpu, settings)
}

/// Gives each entry the pool of the segment that it lies in. `released` has one for each release.
fn follow_segments(gpu: &mut Gpu, mut released: &[PoolId]) {
    let mut segments = Segments::default();
    gpu.segments.iter().for_each(|&segment| segments.add(segment));
    for entry in gpu.entries.iter_mut().rev() {
        if let Action::Release { is_expandable } = entry.action {
            entry.pool.id = released.split_off_last().copied().unwrap_or_default();
            segments.add(entry.segment(is_expandable));
        } else if let Some(segment) = segments.containing(entry.address) {
            entry.pool.id = segment.pool.id;
        }
        if let Action::Reserve { is_expandable } = entry.action {
            segments.remove(&entry.segment(is_expandable));
        }
    }
    // A request that failed has no address. On a graph's stream, it goes on from the one before.
    let mut last = None;
    for entry in &mut gpu.entries {
        match (entry.action, last) {
            (Action::Alloc, _) => last = Some(entry.pool),
            (Action::OutOfMemory { .. }, Some(pool))
                if pool.stream == entry.pool.stream && pool.stream != 0 =>
            {
                entry.pool = pool;
            }
            _ => {}
        }
    }
}

/// The pool of each segment that is released, in order.
fn released_pools(history: &History, settings: &Settings) -> Vec<PoolId> {
    let is_release = |event: &Event| matches!(event, Event::Release(..));
    // Under settings that we lack, the allocator may keep or pass over memory for other reasons.
    if !history.events.iter().any(is_release) || settings.has_unmodelled() {
        return Vec::new();
    }
    let (mut layout, mut groups) = (Layout::at_start(history), Groups::default());
    let (mut released, mut moment) = (Vec::new(), 0);
    for run in history.events.chunk_by(|a, b| is_release(a) && is_release(b)) {
        if let [Event::Reserve(new), Event::Allocate(id), ..] = history.events[moment..] {
            let usable = rounded(history.blocks[id].requested)
                ..settings.max_split_size.unwrap_or(usize::MAX);
            groups.add(&new, &layout, |old| {
                let mut pieces = layout.pieces(old, &history.blocks).into_iter();
                pieces.any(|(size, block)| block.is_none() && usable.contains(&size))
            });
        }
        run.iter().for_each(|&event| layout.apply(event, &history.blocks));
        if is_release(&run[0]) {
            // With `max_split_size`, a full card releases only some of the free segments.
            let is_free = |one: &&Segment| {
                settings.max_split_size.is_none()
                    && !one.is_expandable
                    && layout.blocks.range(one.address..one.end()).next().is_none()
            };
            released.extend(groups.release(run, layout.segments.iter().filter(is_free)));
        }
        moment += run.len();
    }
    let id = |group: Option<usize>| {
        group.filter(|it| groups.private.contains(it)).map(Pool::inferred_id)
    };
    released.into_iter().map(|group| id(group).unwrap_or_default()).collect()
}

/// Segments that may be of one pool, and the groups that have shown themselves to be private.
#[derive(Default)]
struct Groups {
    by_address: FxHashMap<u64, usize>,
    last_of_stream: FxHashMap<i64, usize>,
    private: FxHashSet<usize>,
    count: usize,
}

impl Groups {
    /// A segment joins its stream's last group, unless its request passed over room there.
    fn add(&mut self, new: &Segment, layout: &Layout, has_room: impl Fn(&Segment) -> bool) {
        // A graph is never captured on the default stream.
        if new.pool.stream == 0 || new.pool.is_private() || new.is_expandable {
            return;
        }
        self.count += 1;
        let group = self.last_of_stream.entry(new.pool.stream).or_insert(self.count);
        let is_alike = |old: &&Segment| {
            self.by_address.get(&old.address) == Some(group) && old.is_small == new.is_small
        };
        if layout.segments.iter().filter(is_alike).any(has_room) {
            self.private.extend([std::mem::replace(group, self.count), self.count]);
        }
        self.by_address.insert(new.address, *group);
    }

    /// The group of each segment that is released in one go. `outlasting` are free, yet were kept.
    fn release<'a>(
        &mut self,
        run: &[Event],
        outlasting: impl Iterator<Item = &'a Segment>,
    ) -> Vec<Option<usize>> {
        let (mut kept, mut mempool) = (FxHashSet::default(), None);
        self.count += 1;
        for segment in outlasting {
            kept.extend(self.by_address.get(&segment.address).copied());
            // If the ordinary cache was not emptied, a `MemPool` has released its own segments.
            if segment.pool.stream == 0 && !segment.pool.is_private() {
                mempool = Some(self.count);
            }
        }
        self.private.extend(kept.iter().copied().chain(mempool));
        let group = |event: &Event| {
            let Event::Release(gone, _) = event else { return None };
            // A pool's free segments go together, so this one was not of a group that is kept.
            mempool.or(self.by_address.remove(&gone.address).filter(|it| !kept.contains(it)))
        };
        run.iter().map(group).collect()
    }
}
