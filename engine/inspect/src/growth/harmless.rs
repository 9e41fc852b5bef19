//! Rises that are not leaks.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::history::{Block, BlockId, Event, History};
use crate::stacks::{Role, Site, StackId, Stacks};
use crate::steps::Steps;

/// The lasting blocks that only the first step makes, such as a cuBLAS workspace. Their stacks make
/// fewer requests in every later step, and none of their size.
pub fn one_offs(history: &History, starts: &[usize]) -> FxHashSet<BlockId> {
    let requests = |step: &[usize]| {
        history.events[step[0]..step[1]].iter().filter_map(|event| match *event {
            Event::Allocate(id) => Some((id, &history.blocks[id])),
            _ => None,
        })
    };
    let counts = |step: &[usize]| {
        let mut counts: FxHashMap<StackId, usize> = FxHashMap::default();
        requests(step).for_each(|(_, block)| *counts.entry(block.stack).or_default() += 1);
        counts
    };
    let (mut busiest_at_first, mut later_sizes) = (counts(starts), FxHashSet::default());
    for step in starts[1..].windows(2) {
        for (stack, count) in counts(step) {
            if busiest_at_first.get(&stack).is_some_and(|&first| first <= count) {
                busiest_at_first.remove(&stack);
            }
        }
        later_sizes.extend(requests(step).map(|(_, block)| (block.stack, block.requested)));
    }
    let is_one_off = |(_, block): &(BlockId, &Block)| {
        block.lifetime.contains(&starts[starts.len() - 1])
            && busiest_at_first.contains_key(&block.stack)
            && !later_sizes.contains(&(block.stack, block.requested))
    };
    requests(starts).filter(is_one_off).map(|(id, _)| id).collect()
}

/// The lines whose bytes rose in a step whose batch was no larger than the one before. The others
/// may only follow the batch. `None` if the loop calls no model, so that it has no batch.
pub fn rise_without_the_input(
    history: &History,
    stacks: &Stacks,
    steps: &Steps,
    one_offs: &FxHashSet<BlockId>,
) -> Option<FxHashSet<Site>> {
    let events = |step: &[usize]| &history.events[step[0]..step[1]];
    let model_start = events(&steps.starts).iter().find_map(|event| match *event {
        Event::Allocate(id) if stacks.stacks[history.blocks[id].stack].role == Role::Model => {
            Some(history.blocks[id].stack)
        }
        _ => None,
    })?;
    let (mut sites, mut earlier_batch) = (FxHashSet::default(), 0);
    for step in steps.starts.windows(2) {
        let (mut changes, mut batch) = (FxHashMap::<Site, i64>::default(), 0);
        for &event in events(step) {
            let (Event::Allocate(id) | Event::Free(id)) = event else { continue };
            let (block, is_new) = (&history.blocks[id], matches!(event, Event::Allocate(_)));
            let change = changes.entry(stacks.site(block.stack)).or_default();
            *change += if is_new { block.requested as i64 } else { -(block.requested as i64) };
            if is_new && block.stack == model_start && !one_offs.contains(&id) {
                batch += block.requested;
            }
        }
        if batch <= earlier_batch {
            sites.extend(
                changes.into_iter().filter(|&(_, change)| change > 0).map(|(site, _)| site),
            );
        }
        earlier_batch = batch;
    }
    Some(sites)
}

/// Of the `rises` between two moments, those that the `falling` lines do not make up for.
pub fn without_replacements(
    history: &History,
    stacks: &Stacks,
    (first, last): (usize, usize),
    mut rises: Vec<(Site, usize)>,
    falling: &FxHashSet<Site>,
) -> Vec<(Site, usize)> {
    // In a full queue, each new block takes the place of an old one that another line allocated.
    let site = |block: &Block| stacks.site(block.stack);
    let only_at = |then: usize, other: usize| {
        let blocks = history.blocks.iter();
        blocks
            .filter(move |block| block.lifetime.contains(&then) && !block.lifetime.contains(&other))
    };
    let mut freed: FxHashMap<usize, usize> = FxHashMap::default();
    for block in only_at(first, last).filter(|block| falling.contains(&site(block))) {
        *freed.entry(block.requested).or_default() += 1;
    }
    let mut replacing: FxHashMap<Site, usize> = rises.iter().map(|&(site, _)| (site, 0)).collect();
    for block in only_at(last, first) {
        if let Some(bytes) = replacing.get_mut(&site(block))
            && let Some(count @ 1..) = freed.get_mut(&block.requested)
        {
            (*count, *bytes) = (*count - 1, *bytes + block.size);
        }
    }
    rises.retain(|(site, rise)| 2 * replacing[site] < *rise);
    let fallen: usize = freed.iter().map(|(size, count)| size * count).sum();
    if rises.iter().map(|(_, rise)| rise).sum::<usize>() > fallen { rises } else { Vec::new() }
}
