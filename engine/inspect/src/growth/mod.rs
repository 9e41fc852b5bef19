//! Finds the lines whose memory grows from step to step.
//!
//! Within a step, most lines' bytes rise and fall. So each line is judged by its *minimum* over
//! whole steps, which rises only if something outlives its step. One rise is not growth: the first
//! step makes gradients and optimizer state.

mod harmless;

use std::cmp::{Ordering, Reverse};

use rustc_hash::{FxHashMap, FxHashSet};

use self::harmless::{one_offs, rise_without_the_input, without_replacements};
use crate::history::{Amount, Event, History};
use crate::stacks::{Role, Site, Stacks};
use crate::steps::Steps;

/// The steps are divided into at most this many windows, each with a minimum for each line.
const MAX_WINDOWS: usize = 8;

pub struct Growth {
    pub site: Site,
    /// How much more it has at the start of the last step than at the start of the first, without
    /// what only the first step makes.
    pub bytes: usize,
    /// The loop that it grows in, as a place among those that were given to [`find`].
    pub in_loop: usize,
}

/// Largest first. A line that grows in several loops is counted in the first.
pub fn find(history: &History, stacks: &Stacks, loops: &[Steps]) -> Vec<Growth> {
    let mut growing = FxHashMap::default();
    for (in_loop, steps) in loops.iter().enumerate() {
        for (site, bytes) in net_rises(history, stacks, steps) {
            growing.entry(site).or_insert(Growth { site, bytes, in_loop });
        }
    }
    let mut growing: Vec<Growth> = growing.into_values().collect();
    growing.sort_by_key(|growth| (Reverse(growth.bytes), growth.site));
    growing
}

/// The lines that keep rising in one loop, unless others fall by as much.
fn net_rises(history: &History, stacks: &Stacks, steps: &Steps) -> Vec<(Site, usize)> {
    let (starts, end) = (&steps.starts, history.after_last_request());
    let (first, last) = (starts[0], starts[starts.len() - 1]);
    let by_site = |moment| history.by_site(moment, stacks).into_iter().collect::<FxHashMap<_, _>>();
    let late = starts[(starts.len() - 1) * 2 / 3];
    let [at_first, at_late, at_last, at_end] = [first, late, last, end].map(by_site);
    let bytes = |amounts: &FxHashMap<Site, Amount>, site| amounts.get(&site).map_or(0, |a| a.bytes);
    let minimums = minimums(history, stacks, &window_edges(starts, end));
    let one_offs = one_offs(history, starts);
    let lengthening = rise_without_the_input(history, stacks, steps, &one_offs);
    let mut made_once: FxHashMap<Site, Amount> = FxHashMap::default();
    for block in one_offs.iter().map(|&id| &history.blocks[id]) {
        made_once.entry(stacks.site(block.stack)).or_default().add(block);
    }

    let (mut rises, mut falling) = (Vec::new(), FxHashSet::default());
    for (&site, minimums) in &minimums {
        let rise =
            bytes(&at_last, site).saturating_sub(bytes(&at_first, site) + bytes(&made_once, site));
        let keeps_rising = blocks_keep(Ordering::Greater, minimums)
            || bytes_keep_rising(minimums)
                && lengthening.as_ref().is_none_or(|it| it.contains(&site));
        // A loop without a backward of its own may be building what a later one frees.
        let lasts =
            steps.role < Role::Model || bytes(&at_end, site) >= minimums[minimums.len() - 1].bytes;
        // A line may need two steps to reach its level.
        let [then, now] = [&at_late, &at_last].map(|at| at.get(&site).copied().unwrap_or_default());
        let goes_on = now.blocks > then.blocks || now.bytes > then.bytes;
        if rise > 0 && keeps_rising && goes_on && lasts {
            rises.push((site, rise));
        } else if blocks_keep(Ordering::Less, minimums) {
            falling.insert(site);
        }
    }
    without_replacements(history, stacks, (first, last), rises, &falling)
}

/// The moments between which minimums are taken. The last step may be unfinished, so it is used
/// only when there are too few others.
fn window_edges(starts: &[usize], end: usize) -> Vec<usize> {
    let whole_steps = starts.len() - 1;
    let windows = whole_steps.min(MAX_WINDOWS);
    let edges = (0..=windows).map(|window| starts[window * whole_steps / windows]);
    let last_end = end.min(2 * starts[whole_steps] - starts[whole_steps - 1]);
    edges.chain((windows < 3).then_some(last_end)).collect()
}

/// For each line, the fewest bytes and the fewest blocks that it has in each window.
fn minimums(history: &History, stacks: &Stacks, edges: &[usize]) -> FxHashMap<Site, Vec<Amount>> {
    let windows = edges.len() - 1;
    let mut minimums: FxHashMap<Site, Vec<Amount>> = FxHashMap::default();
    let mut now: FxHashMap<Site, Amount> = history.by_site(edges[0], stacks).into_iter().collect();
    for window in 0..windows {
        let mut least = now.clone();
        for &event in &history.events[edges[window]..edges[window + 1]] {
            let (Event::Allocate(id) | Event::Free(id)) = event else { continue };
            let (block, site) = (&history.blocks[id], stacks.site(history.blocks[id].stack));
            let amount = now.entry(site).or_default();
            if let Event::Allocate(_) = event {
                amount.add(block);
            } else {
                amount.subtract(block);
                least.entry(site).and_modify(|least| {
                    least.bytes = least.bytes.min(amount.bytes);
                    least.blocks = least.blocks.min(amount.blocks);
                });
            }
        }
        for (site, amount) in least {
            minimums.entry(site).or_insert_with(|| vec![Amount::default(); windows])[window] =
                amount;
        }
    }
    minimums
}

/// Whether the number of blocks only moves one way, at least twice, and still does towards the end.
fn blocks_keep(way: Ordering, minimums: &[Amount]) -> bool {
    let changes: Vec<_> =
        minimums.windows(2).map(|pair| pair[1].blocks.cmp(&pair[0].blocks)).collect();
    let last_third = &changes[changes.len() - changes.len().div_ceil(3)..];
    !changes.contains(&way.reverse())
        && changes.iter().filter(|&&change| change == way).count() >= 2
        && last_third.contains(&way)
}

/// As with a tensor that `cat` lengthens. Bytes vary more than blocks, so more is asked of them.
fn bytes_keep_rising(minimums: &[Amount]) -> bool {
    // It may begin to grow some steps into the loop.
    let empty = minimums.iter().take_while(|least| least.bytes == 0).count();
    let minimums = &minimums[empty.saturating_sub(1)..];
    minimums.len() >= 4 && minimums.windows(2).all(|pair| pair[1].bytes > pair[0].bytes)
}
