//! The memory that is reserved at one moment.

use std::collections::BTreeMap;

/// PyTorch's `pool_id`.
pub type PoolId = (i64, i64);

/// The allocator caches blocks apart for each stream, and for each private pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Pool {
    pub stream: i64,
    pub id: PoolId,
}

impl Pool {
    pub const ORDINARY: PoolId = (0, 0);

    /// For a private pool that the snapshot does not name. None of PyTorch's is negative.
    pub fn inferred_id(number: usize) -> PoolId {
        (-1, number as i64)
    }

    /// That of a CUDA graph or a `MemPool`. `empty_cache` leaves it alone while its owner lives.
    pub fn is_private(&self) -> bool {
        self.id != Pool::ORDINARY
    }

    pub fn is_inferred(&self) -> bool {
        self.id.0 < 0
    }
}

/// A piece of memory from the driver. With expandable segments, a run of mapped pages.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub address: u64,
    pub size: usize,
    pub pool: Pool,
    pub is_small: bool,
    pub is_expandable: bool,
}

impl Segment {
    pub fn end(&self) -> u64 {
        self.address + self.size as u64
    }
}

/// Segments that do not overlap, by address.
#[derive(Clone, Default)]
pub struct Segments {
    by_address: BTreeMap<u64, Segment>,
    bytes: usize,
}

impl Segments {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn iter(&self) -> impl Iterator<Item = &Segment> {
        self.by_address.values()
    }

    pub fn containing(&self, address: u64) -> Option<&Segment> {
        let (_, segment) = self.by_address.range(..=address).next_back()?;
        (address < segment.end()).then_some(segment)
    }

    /// Pages join the run of pages before them and after them.
    pub fn add(&mut self, mut new: Segment) {
        self.remove(&new);
        for neighbour in [new.address.wrapping_sub(1), new.end()] {
            let joins = |other: &&Segment| {
                new.is_expandable && other.is_expandable && other.pool == new.pool
            };
            if let Some(&other) = self.containing(neighbour).filter(joins) {
                self.remove(&other);
                let (address, size) = (new.address.min(other.address), new.size + other.size);
                new = Segment { address, size, is_small: new.is_small || other.is_small, ..new };
            }
        }
        self.insert(new);
    }

    /// Takes out the addresses of `gone`, which may be the middle of a run of pages.
    pub fn remove(&mut self, gone: &Segment) {
        while let Some((_, &old)) = self.by_address.range(..gone.end()).next_back()
            && old.end() > gone.address
            && gone.size > 0
        {
            self.by_address.remove(&old.address);
            self.bytes -= old.size;
            let before = gone.address.saturating_sub(old.address) as usize;
            let after = old.end().saturating_sub(gone.end()) as usize;
            self.insert(Segment { size: before, ..old });
            self.insert(Segment { address: gone.end(), size: after, ..old });
        }
    }

    fn insert(&mut self, segment: Segment) {
        if segment.size > 0 {
            self.bytes += segment.size;
            self.by_address.insert(segment.address, segment);
        }
    }
}
