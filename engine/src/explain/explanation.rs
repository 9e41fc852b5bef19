//! A device's blocks at one moment, and the difference between two moments.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::holding::{Block, Holding, group};
use super::kind::Kind;
use super::ownership::Ownership;
use super::path::Paths;
use super::{attribute, roots};
use crate::{Device, Tensor};

/// A device's live blocks at one moment, and who holds them. It keeps no tensor alive.
///
/// Printing it gives a screenful: the largest holdings, with repeats folded.
#[derive(Clone)]
pub struct Explanation {
    blocks: Vec<Block>,
    holdings: Vec<Holding>,
    pub(super) paths: Rc<Paths>,
}

/// What changed on a device between two moments.
#[derive(Clone)]
#[non_exhaustive]
pub struct Difference {
    /// The blocks that are new, by who holds them now.
    pub added: Vec<Holding>,
    /// The blocks that are gone, by who held them then.
    pub freed: Vec<Holding>,
}

impl Device {
    /// Finds who holds each allocated byte. It takes time in proportion to this thread's graphs.
    pub fn explain(&self) -> Explanation {
        let graph = Ownership::of(self);
        let roots = roots::find(&graph);
        let paths = Rc::new(Paths::new(graph, roots));
        let blocks = attribute::blocks(&paths);
        Explanation { holdings: group(blocks.iter()), blocks, paths }
    }

    /// The bytes that dropping these handles, and no others, would free on this device.
    pub fn freed_by_dropping(&self, handles: &[&Tensor]) -> usize {
        let graph = Ownership::of(self);
        let dropped: FxHashSet<usize> = handles.iter().map(|handle| handle.handle_key()).collect();
        let remaining = roots::find(&graph)
            .into_iter()
            .flat_map(|root| root.targets)
            .filter(|target| target.handle.is_none_or(|key| !dropped.contains(&key)));
        let survives = graph.reachable_from(remaining.map(|target| target.vertex));
        let freed = graph.vertices.iter().zip(survives).filter(|(_, survives)| !survives);
        freed.map(|(info, _)| info.bytes()).sum()
    }
}

impl Explanation {
    /// Every live block, oldest first.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The blocks grouped by who holds them, largest first. Each block is in exactly one.
    pub fn holdings(&self) -> &[Holding] {
        &self.holdings
    }

    /// The bytes of all the blocks: what `memory_allocated` said at that moment.
    pub fn allocated(&self) -> usize {
        self.blocks.iter().map(Block::bytes).sum()
    }

    /// The bytes of the blocks of one kind.
    pub fn bytes_of(&self, kind: Kind) -> usize {
        self.blocks.iter().filter(|block| block.kind() == kind).map(Block::bytes).sum()
    }

    /// What was allocated and what was freed since an earlier moment of the same device.
    pub fn since(&self, earlier: &Explanation) -> Difference {
        let only_in = |own: &Explanation, other: &Explanation| {
            let is_missing = |block: &&Block| {
                other.blocks.binary_search_by_key(&block.serial(), Block::serial).is_err()
            };
            group(own.blocks.iter().filter(is_missing))
        };
        Difference { added: only_in(self, earlier), freed: only_in(earlier, self) }
    }
}
